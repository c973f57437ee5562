"""How long we wait for a remote warehouse, and how much we ask of it at once."""

from typing import Annotated

REQUEST_SECONDS: Annotated[int, "One request to the warehouse, before it is repeated"] = 60
WORKSPACE_CAP_GIB: Annotated[
    int, "GiB that a workspace's job may bill, unless an admin sets it"
] = 100
TRIAL_SECONDS: Annotated[int, "The test of a connection"] = 20
# The pause before each new try of a request that met a rate limit or a broken connection.
BACKOFF_PAUSES: tuple[float, ...] = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
FIRST_POLL_SECONDS = 0.05
LONGEST_POLL_SECONDS = 2.0
STOP_SECONDS: Annotated[float, "The wait for a cancelled job to stop"] = 60.0
# Snowflake forgets a session after four idle hours.
IDLE_SESSION_SECONDS = 600
UNKNOWN_QUERY_SECONDS: Annotated[
    float, "The wait for Snowflake to report on a query that it has taken"
] = 600.0
# No job outlasts this under either vendor's default limits.
LONGEST_JOB_SECONDS = 48 * 3600

PARALLEL_REQUESTS = 32
WARM_CONNECTIONS = 16
ROWS_PER_PAGE = 20_000
DESCRIBED_TABLES: Annotated[int, "Tables whose columns a listing gives; it names the rest"] = 300
TRACKED_INPUTS: Annotated[int, "Tables and views that an action may read and still be cached"] = 500
ESTIMATED_ACTIONS: Annotated[int, "Actions of a plan that get an estimate"] = 100

# BigQuery takes 10,000 parameters and 10 MB in a request; Snowflake 16,384 rows in VALUES.
PARAMETERS_PER_INSERT = 2_000
BYTES_PER_INSERT = 900_000
SAMPLE_ROWS: Annotated[int, "Rows of a sample that is copied into DuckDB"] = 100_000
