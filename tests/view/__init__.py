"""A package, so that its browser, whose event loop would block asyncio.run, ends with it."""
