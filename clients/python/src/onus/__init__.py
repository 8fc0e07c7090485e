"""A client for an Onus server, and offline checks of what it decides and signs.

`onus.verify_evidence_package` and `onus.domain_policy` each stand alone, and can be copied as one file.
"""

from onus.async_client import AsyncClient, AsyncWorkflow
from onus.client import Client, Workflow
from onus.results import AsyncDecision, AsyncEvaluation, Decision, Evaluation, Ranking, Record
from onus.review import AsyncReview, Clearance, Review, Standing
from onus.transport import OnusError

__all__ = [
    "AsyncClient",
    "AsyncDecision",
    "AsyncEvaluation",
    "AsyncReview",
    "AsyncWorkflow",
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
