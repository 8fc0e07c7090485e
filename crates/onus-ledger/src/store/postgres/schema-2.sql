-- The parts of each volume's index.
CREATE TABLE index_parts (
    volume bigint NOT NULL,
    part   smallint NOT NULL,
    body   bytea NOT NULL,
    PRIMARY KEY (volume, part)
);

-- They are hashes, which do not compress.
ALTER TABLE index_parts ALTER body SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);

-- A new package has these in place of a body: what is left of it beside its record's payload and that input.
ALTER TABLE packages ALTER body DROP NOT NULL, ADD packed bytea, ADD input text COLLATE "C";
ALTER TABLE packages ALTER packed SET STORAGE EXTERNAL;
