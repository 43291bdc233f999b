"""The intermediate representation. Read `graph`, `program`, `terms`, then `interpreter`."""
