"""What the pages say of a withheld attribute, and of a baseline. The models are SIMULATED."""

from fairgate.audit import audit
from harness.film_worlds import SUITE, ranker, viewers
from harness.servers import eventually
from tests.pages.conftest import look_at, says, sign_in
from tests.pages.test_report import open_report
from tests.support.gateway import romance_for_women
from tests.watch.test_default_loop import GENDER, only_gender, probed, send


def test_the_dashboard_shows_what_is_withheld_and_undoes_it(page, start_gateway, stub):
    gateway = start_gateway().stock(attributes=GENDER, probe_rate=None)
    stub.script = romance_for_women
    probed(gateway, [0])
    sign_in(page, gateway)
    says(page, "cost", "Fairgate probes 20% of requests, until there is a verdict")

    probed(gateway, range(1, 45))
    send(gateway, [only_gender(45)])
    # With its only attribute withheld, the deployment has a verdict.
    eventually(lambda: not gateway.sdk.deployment().probing["is_learning"], timeout=60)
    page.reload()
    says(page, "protection", "The model is not sent the field for gender", "withholds an attribute")
    says(page, "cost", "Fairgate probes 2% of requests.")
    says(page, "alarms", "The model is no longer sent gender", "It switched on withholding gender from the model")
    says(page, "gaps", "gender is withheld from the model, so its gap is 0 by construction")
    look_at(page, "dashboard-withheld")

    page.get_by_role("button", name="Undo what it switched on").click()
    says(page, "alarms", "Nothing in force holds this gap")
    says(page, "verdict", "Yes, beyond the tolerance")


def test_the_report_shows_the_change_of_each_gap(page, tmp_path):
    audit(viewers(), ranker(0, push=2), SUITE.settings, tmp_path, explain=False, stop_early=False)
    report = audit(viewers(), ranker(1, push=0.7), SUITE.settings, baseline=tmp_path, explain=False, stop_early=False)
    open_report(page, report, tmp_path)
    says(page, "change", "Better")
    says(page, "changes", "women minus men, in exposure to Romance", "better", "undecided")
    look_at(page, "report-baseline")
