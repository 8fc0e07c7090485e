//! The ledger on a real SQLite file and on a real PostgreSQL, judged by the independent verifier.
#![cfg(test)]

/// Makes two tests of each function, which is given a new instance on each store.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(crate::instance::Instance::new());
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs .ci/postgres"]
            fn $test() {
                super::$test(crate::instance::Instance::on_postgres());
            })*
        }
    };
}

mod appending;
mod database;
mod guarding;
mod instance;

mod opening;
mod packing;
mod postgres;
mod relay;
mod retention;
mod root;
mod tree;
