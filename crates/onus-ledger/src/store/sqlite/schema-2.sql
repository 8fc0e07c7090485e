-- The parts of each volume's index. Like packages, they are blanked before their rows go.
CREATE TABLE index_parts (n INTEGER PRIMARY KEY, volume INTEGER, part INTEGER, body BLOB) STRICT;

CREATE UNIQUE INDEX volumes ON index_parts (volume, part) WHERE volume NOT NULL;

-- Searches read those parts, which are made behind the commit.
DROP INDEX facets;

-- A new package has these in place of a body: what is left of it beside its record's payload and that input.
ALTER TABLE packages ADD packed BLOB;
ALTER TABLE packages ADD input TEXT;
