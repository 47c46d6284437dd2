"""What was logged."""

import logging


def warnings_in(caplog):
    """The warnings and errors. Whether notices are caught too depends on the tests before."""
    return [record for record in caplog.records if record.levelno >= logging.WARNING]
