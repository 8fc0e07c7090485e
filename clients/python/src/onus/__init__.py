"""A client for an Onus server, and offline checks of what it decides and signs.

`onus.verify_evidence_package` and `onus.domain_policy` each stand alone, and can be copied as one file.
"""

from onus.client import Client, Decision, Evaluation, Ranking, Record, Workflow
from onus.review import Clearance, Review, Standing
from onus.transport import OnusError

__all__ = [
    "Clearance",
    "Client",
    "Decision",
    "Evaluation",
    "OnusError",
    "Ranking",
    "Record",
    "Review",
    "Standing",
    "Workflow",
]
