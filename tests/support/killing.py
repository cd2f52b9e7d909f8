"""For a forked command: a kill after so many statements that write, or else right after the first commit."""

import os
import signal
from contextlib import contextmanager

from empdata.corpora.store import database


def install():
    left, execute, transaction = int(os.environ["TEST_KILL_AFTER"]), database.Db._execute, database._transaction

    def counted(db, sql, values):
        nonlocal left
        found = execute(db, sql, values)
        left -= sql.startswith(("INSERT", "UPDATE", "DELETE"))
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
        return found

    @contextmanager
    def last(db, **flags):
        with transaction(db, **flags):
            yield
        os.kill(os.getpid(), signal.SIGKILL)

    database.Db._execute, database._transaction = counted, last
