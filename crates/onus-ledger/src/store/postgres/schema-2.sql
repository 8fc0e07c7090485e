-- The parts of each volume's index.
CREATE TABLE index_parts (
    volume bigint NOT NULL,
    part   smallint NOT NULL,
    body   bytea NOT NULL,
    PRIMARY KEY (volume, part)
);

-- They are hashes, which do not compress.
ALTER TABLE index_parts ALTER body SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
