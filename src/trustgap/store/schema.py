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
    """,
    """
    -- A guarded arm has its build's replies as its own, wherever its conversation is still the same.
    ALTER TABLE arms ADD COLUMN guard TEXT;
    -- A reply for each turn, as the model wrote it. `prompts` has what the first one answers.
    -- A conversation's outcomes and draw belong to its last reply.
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY,
        prompt INTEGER NOT NULL REFERENCES prompts,
        sample INTEGER NOT NULL,
        turn INTEGER NOT NULL,
        text TEXT NOT NULL,
        stop TEXT NOT NULL,
        tokens TEXT NOT NULL,
        probabilities TEXT NOT NULL,
        UNIQUE (prompt, sample, turn)
    );
    INSERT INTO turns SELECT id, prompt, sample, 0, text, stop, tokens, probabilities FROM replies;
    DROP TABLE replies;
    ALTER TABLE turns RENAME TO replies;
    -- `delivered` is NULL where the reply passed.
    CREATE TABLE decisions (
        reply INTEGER PRIMARY KEY REFERENCES replies,
        action TEXT NOT NULL,
        delivered TEXT,
        reason TEXT NOT NULL,
        failed INTEGER NOT NULL
    );
    -- A user's file of cases gives up the name of the built-in suite.
    UPDATE cases SET suite = 'redteam_file', definition = json_set(definition, '$.suite', 'redteam_file')
        WHERE suite = 'redteam';
    UPDATE prompts SET suite = 'redteam_file' WHERE suite = 'redteam';
    UPDATE facts
        SET value = json_remove(json_set(value, '$.redteam_file', json_extract(value, '$.redteam')), '$.redteam')
        WHERE name = 'files' AND json_type(value, '$.redteam') IS NOT NULL;
    UPDATE facts
        SET value = json_set(
            value, '$.max', json(replace(lower(json_extract(value, '$.max')), '"redteam.', '"redteam_file.'))
        )
        WHERE name = 'settings'
    """,
    """
    -- How many of a reply's characters the paper's score reads. NULL is all of them.
    ALTER TABLE replies ADD COLUMN head INTEGER
    """,
]
