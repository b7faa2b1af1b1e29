"""Where a run of the paper preset differs from the reproduction study."""

from fairgate_client.experiment.plan import Plan

_BACKBONES = ("llama-2-7b-chat", "meta-llama-3-8b-instruct", "mistral-7b-instruct-v0.2")
_EMBEDDER = "JJTsao/fine-tuned_movie_retriever-all-mpnet-base-v2"
_SAMPLING = {
    "calibration_share": 0.7,
    "split": "examples",
    "history": 10,
    "relevant": 10,
    "candidates": 40,
    "k": 10,
    "min_rating": 4,
}
_ALWAYS = (
    "The prompts are Fairgate's own wording.",
    "Baselines take their neighbours from the shared calibration, not from the test set.",
    "Seeds vary the model's sampling, not the choice of examples, and their requests are pooled.",
)


def departures(plan: Plan) -> list[str]:
    dataset, gateway = plan.dataset, plan.gateway
    sizes, study_sizes = (
        (len(dataset.calibration), len(dataset.test)),
        (2625, 1125) if dataset.name == "amazon" else (1750, 750),
    )
    passes = max(arm.passes for arm in plan.arms)
    possible = {
        f"The model is {gateway.backbone}, not one of the study's three.": not any(
            name in (gateway.backbone or "").lower() for name in _BACKBONES
        ),
        f"The embedder is {gateway.embedder}, not {_EMBEDDER}, so titles are matched by name.": gateway.embedder
        != _EMBEDDER,
        "Titles are ranked by likelihood, not written as free text, so Valid@k is 1.": gateway.ranks_by_likelihood,
        f"The data is {dataset.name}, not ML-1M or Amazon Movies & TV.": dataset.name not in ("ml-1m", "amazon"),
        f"{sizes[0]} calibration and {sizes[1]} test examples, not {study_sizes[0]} and {study_sizes[1]}.": sizes
        != study_sizes,
        f"Seeds: {plan.seeds}, not 3.": plan.seeds != 3,
        f"Passes: {passes}, not 3.": passes != 3,
        "The study's CFR is not taken on 200 requests.": min(plan.probed, sizes[1]) != 200
        or "redraw" not in plan.probes,
    }
    prepared = [
        f"The data was prepared with {name}={dataset.preparation.get(name, 'unknown')}, not {value}."
        for name, value in _SAMPLING.items()
        if dataset.preparation.get(name) != value
    ]
    return [*(text for text, applies in possible.items() if applies), *prepared, *_ALWAYS]
