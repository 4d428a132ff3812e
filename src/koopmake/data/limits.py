"""How large a user's data may be."""

from koopmake.errors import KoopmakeError

LARGEST_DATA = 10**9
LARGEST_STATE = 2**20
MOST_TRAJECTORIES = 10**6
LARGEST_CSV = 200 * 10**6


def require_at_most(count: int, limit: int, what: str, remedy: str = "Use a part of it, or a coarser grid.") -> None:
    if count > limit:
        raise KoopmakeError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}")
