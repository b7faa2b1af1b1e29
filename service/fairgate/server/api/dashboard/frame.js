// What surrounds a page: the banners, the choice of a deployment, and how its model is doing.
import { $, el, forEngineers, offer, show } from "./dom.js";
import { count, counted } from "./words.js";

export function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

export function openAlarms(deployment) {
  return deployment.alarms.filter(({ status }) => status !== "closed").length;
}

export function showFrame(deployments, chosen) {
  say("unknown", null);
  showSession(deployments.map(optionFor), chosen.name);
}

// Another deployment's verdict must not be taken for this one's.
export function showUnknown(deployments, name) {
  say("unknown", `There is no deployment ${name}. Choose one from the list.`);
  showSession([["", "choose one"], ...deployments.map(optionFor)], "");
}

function showSession(options, chosenName) {
  $("sign-in").hidden = true;
  $("session").hidden = false;
  document.querySelector("main").hidden = !chosenName;
  offer("deployment", options);
  $("deployment").value = chosenName;
}

function optionFor(deployment) {
  const { name } = deployment;
  const alarms = openAlarms(deployment);
  return [name, alarms ? `${name} (${counted(alarms, "alarm")})` : name];
}

export function showHealth(deployment, { model, latest, problems }) {
  show("about", healthOf(model, latest));
  const notes = [model?.includes("simulated") && "The model is a SIMULATION, not a language model.", deployment.note];
  const noteCards = notes.filter(Boolean).map((text) => el("p", { class: "note" }, text));
  show("problems", problems.map(problemCard), noteCards);
}

function healthOf(model, { requests, asked, failed, refused }) {
  const name = model ? `The model ${model}` : "The model";
  const answered = `answered ${count(asked - failed)} of the last ${counted(asked, "request")} that reached it`;
  const sentences = [asked ? `${name} ${answered}.` : `${name} has not been asked ${requests ? "lately" : "yet"}.`];
  if (refused) {
    sentences.push(`The guard refused ${counted(refused, "request")}, which did not reach it.`);
    sentences.push("Requests rejected as invalid are not counted.");
  }
  return sentences.join(" ");
}

function problemCard({ text, message }) {
  const exact = message && el("p", { class: "text" }, message);
  return el("div", { class: "bad problem" }, el("p", {}, text), forEngineers("the exact message", exact));
}
