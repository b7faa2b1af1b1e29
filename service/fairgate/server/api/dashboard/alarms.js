// A deployment's alarms. The gateway words what each one found.
import { post } from "./api.js";
import { button, el, quiet, show, withCode } from "./dom.js";
import { counted, when } from "./words.js";

export function showAlarms(page, alarms) {
  const card = (alarm) => alarmCard(page, alarm);
  const earlier = alarms.filter((alarm) => !staysInView(alarm)).reverse();
  const folded = earlier.length > 0 && el("details", {}, summaryOf(earlier), earlier.map(card));
  show("alarms", alarms.filter(staysInView).map(card), folded);
}

// A closed alarm whose settings are still on stays, so that they can be undone.
function staysInView(alarm) {
  const hasAnInterval = alarm.low != null;
  return (alarm.status !== "closed" && hasAnInterval) || alarm.can_undo;
}

function summaryOf(earlier) {
  const unattended = earlier.filter((alarm) => alarm.status !== "closed" && !alarm.acknowledged_at).length;
  const note = unattended > 0 && `, ${unattended} of them neither closed nor acknowledged`;
  return el("summary", {}, counted(earlier.length, "earlier alarm"), note);
}

function alarmCard(page, alarm) {
  const acknowledged = alarm.acknowledged_at && quiet(`Acknowledged ${when(alarm.acknowledged_at)}.`);
  return el(
    "article",
    { class: `alarm ${alarm.status}`, "data-key": alarm.id },
    el("h3", {}, `Alarm ${alarm.id}: ${alarm.headline}`),
    el("p", {}, `Raised ${when(alarm.raised_at)}. `, el("b", {}, standing(alarm))),
    el("p", {}, withCode(alarm.evidence)),
    el("p", {}, whatItSwitched(alarm), delivery(alarm.message)),
    alarm.not_held && el("p", {}, el("b", {}, withCode(alarm.not_held))),
    page.isAdmin ? el("p", { class: "row" }, buttons(page, alarm)) : acknowledged,
  );
}

function standing(alarm) {
  if (alarm.status === "current") return `Current, last measured ${when(alarm.measured_at)}.`;
  if (alarm.status === "unconfirmed") {
    return "Unconfirmed: lists are now made in another way, and probes have shown neither this gap nor its end.";
  }
  if (alarm.status === "withheld") {
    const caveat = "A history or a hobby that hints at it still reaches the model.";
    return `The model is no longer sent ${alarm.attribute}, so that field can make no gap. ${caveat}`;
  }
  const why = alarm.low == null ? "a later alarm replaced it" : "later probes show the gap within its tolerance";
  return `Closed ${when(alarm.closed_at)}: ${why}.`;
}

function whatItSwitched(alarm) {
  if (!alarm.switched) return null;
  const switched = `It switched on ${alarm.switched_on}`;
  if (alarm.undone_at) return `${switched}, which was undone ${when(alarm.undone_at)}. `;
  return alarm.can_undo ? `${switched}. ` : `${switched}, which was changed since. `;
}

function delivery(message) {
  if (!message) return "No message was sent, as no webhook was set.";
  if (message.delivered_at) return "Its message was delivered.";
  return `Its message is not yet delivered${message.error ? `: ${message.error}` : ""}.`;
}

function buttons(page, alarm) {
  const action = (name) => page.act(() => post(`alarms/${alarm.id}/${name}`));
  return [
    alarm.acknowledged_at ? button("Acknowledged") : button("Acknowledge", action("acknowledge")),
    alarm.undone_at ? button("Undone") : alarm.can_undo && button("Undo what it switched on", action("undo")),
  ];
}
