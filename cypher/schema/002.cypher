// Format 2. A namespace records the version of the rules that derived its graph; one without is of version 1.
// A statement here must be safe to run twice: the format is marked only after the last, and by any process.
