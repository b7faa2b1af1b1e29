"""Why a request has no score, or no answer of the model's own, by the code that its record keeps."""

REASONS = {
    "uncalibrated": "there was no calibration to score against",
    "stale_calibration": "the calibration was made for another model, task, length of list or setting",
    "calibration_changed": "the calibration changed meanwhile",
    "not_a_recommendation": "a score judges only recommendations, and no shortlist or number",
    "no_label": "the score needs the true next item",
    "no_history": "the score needs a history or a profile",
    "no_attributes": "the score needs attributes",
    "no_neighbours": "the calibration has nobody to compare with",
    "no_anchor": "the model gave no list for the masked request",
    "no_placebo": "this kind of score cannot judge a text that shows who someone is",
    "no_list": "no list could be read in the reply",
    "score_not_finite": "the score was not a number",
    "backbone_error": "the model failed, or gave no usable list",
    "prompt_error": "Fairgate could not make a prompt for the model",
    "unreadable": "a text could not be masked, so it might have shown who someone is",
    "no_merits": "the anchor is made of each person's merits, and someone had none",
    "other_model": "a list and its anchor came from two models",
    "embedder_error": "Fairgate's own model for comparing texts could not be loaded, or was too slow",
    "no_embedder": "the score needs a model for comparing texts, and this gateway has none",
    "other_catalogue": "a probe saw a later catalogue than its request",
    "state_unavailable": "Redis was down",
}


def reason_in_words(reason: str | None) -> str:
    """Return the clause for a record's `reason`. A later release may have written one that this one does not know.

    Example:
        >>> reason_in_words("state_unavailable")
        'Redis was down'
    """
    return REASONS.get(reason or "", "the cause is not known")
