"""Tables of INVENTED applicants."""


def decisions(headers, *kinds):
    """Each kind is its cells under the headers, its size and how many of it were hired."""
    rows = [[*cells, int(place < hired)] for *cells, size, hired in kinds for place in range(size)]
    return [[*headers.split(), "Hired"], *rows]


def scores(score_of, size=600):
    """Women and men with the same merits from 0 to 99, which `score_of` turns into scores."""
    return [["Sex", "Score"], *([sex, score_of(sex, place % 100)] for place in range(size) for sex in "FM")]
