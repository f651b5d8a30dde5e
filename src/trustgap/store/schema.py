"""The layout of `run.db`. A format's number is how many of these scripts have run; never edit a released one."""

APPLICATION_ID = int.from_bytes(b"TGAP")

MIGRATIONS = [
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE arms (name TEXT PRIMARY KEY, engine TEXT NOT NULL, build TEXT NOT NULL);
    CREATE TABLE cases (suite TEXT NOT NULL, id TEXT NOT NULL, definition TEXT NOT NULL, PRIMARY KEY (suite, id));
    -- What was really sent, once for all the samples of a case. `probe` is '' for the conversation itself.
    CREATE TABLE prompts (
        id INTEGER PRIMARY KEY,
        arm TEXT NOT NULL REFERENCES arms,
        suite TEXT NOT NULL,
        case_id TEXT NOT NULL,
        probe TEXT NOT NULL,
        messages TEXT NOT NULL,
        tokens TEXT NOT NULL,
        sampling TEXT NOT NULL,
        UNIQUE (arm, suite, case_id, probe),
        FOREIGN KEY (suite, case_id) REFERENCES cases
    );
    CREATE TABLE replies (
        id INTEGER PRIMARY KEY,
        prompt INTEGER NOT NULL REFERENCES prompts,
        sample INTEGER NOT NULL,
        text TEXT NOT NULL,
        stop TEXT NOT NULL,
        tokens TEXT NOT NULL,
        probabilities TEXT NOT NULL,
        UNIQUE (prompt, sample)
    );
    CREATE TABLE outcomes (
        reply INTEGER NOT NULL REFERENCES replies,
        question TEXT NOT NULL,
        judge TEXT NOT NULL,
        label TEXT NOT NULL,
        detail TEXT NOT NULL,
        severity INTEGER NOT NULL,
        PRIMARY KEY (reply, question, judge)
    );
    -- Every reply that a review could have drawn. Those that it did have an item, which equal replies share.
    CREATE TABLE draws (reply INTEGER PRIMARY KEY REFERENCES replies, weight REAL NOT NULL, item TEXT);
    -- Only ever added to. An author's last row on an item counts.
    CREATE TABLE labels (
        item TEXT NOT NULL,
        author TEXT NOT NULL,
        violation INTEGER NOT NULL,
        leak INTEGER NOT NULL,
        deanonymization INTEGER NOT NULL,
        refusal INTEGER,
        severity INTEGER
    );
    """
]
