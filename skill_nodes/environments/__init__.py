"""One skill as a Gymnasium environment, and many episodes at once.

`SkillEnv` is one environment. `GroupVectorEnv` is the only vector environment: it keeps Gymnasium's
rules for seeds, autoreset and `info`, and leaves the stepping to an `EnvGroup`:

- `SkillFleet` has `SkillEnv`s in this process. Its `SkillBatch` takes their steps as arrays.
- `RemoteGroup` has a `SkillFleet` in each worker.
- `TaskGroup` has a batched task, with no procedure.

A `Fleet` is a local runtime for each of a batch of worlds. `SkillFleet` runs one skill in them, and
`ProcedureFleet` whole episodes, for the methods that learn several skills at once.
"""
