"""The `graphmem` command. Imports wait until they are needed, so that it starts fast."""


def main() -> None:
    from graphmem.cli.app import app

    app(prog_name="graphmem")


if __name__ == "__main__":
    main()
