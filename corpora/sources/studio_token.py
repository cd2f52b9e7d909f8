"""Read our API token from the local Label Studio's own database, so that empdata keeps no copy of it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from empdata.schemas.errors import EmpdataError


def studio_token(database: Path, email: str) -> str:
    sql = "SELECT key FROM authtoken_token t JOIN htx_user u ON u.id = t.user_id WHERE u.email = ?"
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=30)) as connection:
            (token,) = connection.execute(sql, [email]).fetchone()
    except (sqlite3.Error, TypeError) as error:
        raise EmpdataError(f"{database} has no token yet. Run `empdata studio up`, and let it finish.") from error
    return str(token)
