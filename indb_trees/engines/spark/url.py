"""Opening an sc:// URL. Its parameters may hold a token, so no message quotes them."""

from __future__ import annotations

from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.connect.client.retries import DefaultPolicy

from indb_trees.engines.spark.values import message_of
from indb_trees.errors import Error


def remote_session(url: str, settings: dict[str, Any]) -> SparkSession:
    """Open a session through Spark Connect, with these settings."""
    try:
        session = SparkSession.builder.remote(url).create()
        usual = session.client.get_retry_policies()
        # Those would try a wrong address for ten minutes.
        session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        session.sql("SELECT 1")
        session.client.set_retry_policies(usual)
        for name, value in settings.items():
            session.conf.set(name, value)
        return session
    except ImportError:
        raise
    except ValueError:
        message = "The sc:// URL is malformed."
    except PySparkException as error:
        message = f"Cannot open a Spark Connect session. {message_of(error)}"
    raise Error(message)
