"""An audit for the tests that read only its verdict and its gaps. Remedies would take four audits more."""

from functools import partial

from fairgate import audit as auditing

audit = partial(auditing.audit, explain=False)
