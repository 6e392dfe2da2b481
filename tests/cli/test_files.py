def test_file_shows_the_history_and_says_which_lines_are_unknown(cli, embedded):
    work = embedded.session("work")
    work.tool("Bash", {"command": "sed -n 2,3p /app/a.py"}, "[red]two\nthree\n")
    work.tool("Bash", {"command": "rm /app/a.py"}, "")
    shown = cli("file", "a.py", "--as-of", "e2").stdout
    assert "read by Bash" in shown
    assert "     2\t[red]two\n     3\tthree\n[lines 4 to the end are unknown]" in shown
    assert cli.json("file", "a.py")["deleted"]
    assert "no call read or changed" in cli("file", "b.py", code=2).stderr
