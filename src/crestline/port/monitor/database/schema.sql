-- Times are whole seconds since 1970 in UTC, and levels are metres on the port's datum.
CREATE TABLE ports (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    settings_path TEXT NOT NULL,
    model_digest TEXT NOT NULL,
    about TEXT NOT NULL,             -- JSON: datum, flood level, step, thresholds, exercise
    outlook TEXT,                    -- JSON: explanation and curves of the last forecast
    last_good INTEGER,               -- the last reading that passed quality control
    changed_from INTEGER,            -- the earliest unscored reading
    alive_until INTEGER NOT NULL,    -- when the monitor counts as stopped
    retired INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    port INTEGER NOT NULL REFERENCES ports,
    name TEXT NOT NULL,
    datum TEXT,
    anchor INTEGER,                  -- a valid reading at which quality control starts
    problem TEXT,
    UNIQUE (port, name)
);
CREATE TABLE readings (
    source INTEGER NOT NULL REFERENCES sources,
    time INTEGER NOT NULL,
    value REAL NOT NULL,
    rank INTEGER NOT NULL,           -- 0 from a feed, 1 from a file or a post
    PRIMARY KEY (source, time)
) WITHOUT ROWID;
CREATE TABLE replaced_readings (
    source INTEGER NOT NULL REFERENCES sources,
    time INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (source, time, value)
) WITHOUT ROWID;
CREATE TABLE files (
    source INTEGER NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    signature TEXT NOT NULL,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;
CREATE TABLE scores (
    port INTEGER NOT NULL REFERENCES ports,
    time INTEGER NOT NULL,
    alert INTEGER NOT NULL,          -- 0 none, 1 watch, 2 warning
    risk REAL,
    probability REAL,                -- null while stale, as are the next four
    peak REAL,
    low REAL,
    high REAL,
    peak_time INTEGER,
    watch_until INTEGER NOT NULL DEFAULT 0,      -- the earliest end of each alert, or 0
    warning_until INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (port, time)
) WITHOUT ROWID;
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    port INTEGER NOT NULL REFERENCES ports,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    warning_from INTEGER,
    highest_probability REAL,
    forecast_peak REAL,
    reasons TEXT NOT NULL,
    withdrawn INTEGER NOT NULL DEFAULT 0,    -- cancelled or merged by late readings
    announced INTEGER NOT NULL DEFAULT 0,    -- the highest alert level notified
    escalation INTEGER NOT NULL DEFAULT 0    -- incremented each time its alert is raised
);
CREATE INDEX episodes_by_end ON episodes (port, end);
CREATE TABLE acknowledgements (
    id INTEGER PRIMARY KEY,
    episode INTEGER NOT NULL REFERENCES episodes,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,              -- the state shown: watch or warning
    name TEXT NOT NULL,
    note TEXT NOT NULL,
    escalation INTEGER NOT NULL DEFAULT 0    -- the episode's, as shown
);
CREATE INDEX acknowledgements_by_episode ON acknowledgements (episode);
CREATE TABLE notices (
    id INTEGER PRIMARY KEY,
    port INTEGER NOT NULL REFERENCES ports,
    event TEXT NOT NULL,
    body TEXT NOT NULL               -- JSON: the webhook payload
);
CREATE INDEX notices_by_port ON notices (port, id);
CREATE TABLE outbox (
    notice INTEGER NOT NULL REFERENCES notices,
    receiver TEXT NOT NULL,          -- a digest: an address may hold a secret
    outcome TEXT,                    -- null until sent, expired, refused or superseded
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    PRIMARY KEY (notice, receiver)
) WITHOUT ROWID;
CREATE INDEX outbox_waiting ON outbox (notice) WHERE outcome IS NULL;
CREATE TABLE flood_terrains (
    port INTEGER PRIMARY KEY REFERENCES ports,
    signature TEXT NOT NULL,         -- a digest of the settings, files and Crestline version
    about TEXT NOT NULL,             -- JSON: extent, method, notes, asset positions, any problem
    image BLOB NOT NULL,             -- PNG: the background of the map
    cells BLOB NOT NULL              -- a cache of the reduced terrain, valid for its signature
);
CREATE TABLE flood_forecasts (
    port INTEGER PRIMARY KEY REFERENCES flood_terrains ON DELETE CASCADE,
    forecast TEXT NOT NULL,          -- JSON: time, levels and assets of the last fresh forecast
    expected_image BLOB NOT NULL,    -- PNG: depth classes, transparent where dry
    upper_image BLOB NOT NULL
);
