-- The parts of each volume's index. Like packages, they are blanked before their rows go.
CREATE TABLE index_parts (n INTEGER PRIMARY KEY, volume INTEGER, part INTEGER, body BLOB) STRICT;

CREATE UNIQUE INDEX volumes ON index_parts (volume, part) WHERE volume NOT NULL;
