"""What the words in a column's name say of its use. Words are listed in the singular."""

import re
from itertools import pairwise

TOTAL = """total denominator denom den population pop size randomised randomized analysed analyzed enrolled
    enrollment enrolment eligible tested examined screened surveyed assessed people children mice played seen
    sent"""
# In the plural these are a denominator, and in the singular they name a row.
SUBJECT = """patient participant subject person pupil student resident respondent visitor user trial attempt
    sample operation procedure surgery stay spell discharge admission visit appointment episode birth delivery
    test inspection game bat shot rat animal plant seed vehicle application"""
EVENT = """event death dead died deceased mortality r y success response responder responded outcome numerator
    positive pos yes ill infection infected readmission readmitted complication relapse relapsed cured
    recovered fall hit won win conversion converted click tumour tumor germinated incidence passed quit
    admit missed observed incident accident"""
FAILURE = "failure fail failed"  # an event by itself, but not beside successes or in heart failure
NON_EVENT = "nonevent noncase noevent negative neg survivor survived alive healthy"
NEGATION = "no non not without"
OPPOSITES = {
    "death dead died deceased": "alive survivor survived",
    "success passed cured": FAILURE,
    "event": "nonevent noevent",
    "case ill infected": "noncase healthy",
    "positive pos": "negative neg",
    "yes": "no",
    "won win": "lost",
    "admit": "reject rejected",
}
EARLIER = "prior previous past history baseline"
FILLER = "of the all in at i"
LATER = """post postop postoperative after discharge discharged death died readmission complication outcome
    follow followup fu end stay los change new final reoperation"""
RISK_FACTORS = (  # each line is one thing that is known before treatment
    "age",
    "sex gender male female",
    "urgency urgent emergency elective priority ncepod",
    "asa",
    "comorbidity comorbid charlson cci elixhauser",
    "frailty frail cfs",
    "bmi obese obesity",
    "diabetes diabetic",
    "smoker smoking smoke",
    "copd",
    "hypertension",
    "euroscore",
    "apache",
)
OF_A_RISK_FACTOR = f"""{FILLER} type category cat code status group grp band grade class score index scale
    level count number n year yr on is has flag patient pt admission operation surgery procedure diagnosis
    clinical physical ps current logistic ii iii iv"""
BEFORE = re.compile(r"(prior|previous|baseline|history of|pre ?(op|operative|existing|treatment)) (?=.)")
# Either part, by itself: deaths among cases, but cases in a population.
COUNT = "n case count number num no nr"

CONTROL = """control ctrl ctl ctr con cont placebo plac pbo comparator comparison reference usual sham
    standard conventional untreated unexposed unvaccinated vehicle waitlist none no soc tau"""
ARM_FILLER = "arm group grp care treatment therapy intervention contact as of the"
TREATED = "treated treatment treat trt intervention exposed vaccinated"
TREATMENT = f"{TREATED} arm drug regimen therapy medication"
STUDY = "study studlab trial author slab studyid studyname reference citation paper"
AREA = "district county area region state country city location"
UNIT = f"""hospital clinic ward site centre center trust practice provider facility unit icu school surgeon
    herd farm department dept plate experiment block batch study {AREA}"""
PERSON = "patient person subject participant mrn"
OUTCOME = "outcome measure indicator metric endpoint"
REMARK = "comment note footnote remark description"

IDENTIFIER = "id code identifier index row key mrn ccn zip postcode unnamed obs serial rank"
SHARE_ALONE = "percent percentage pct perc proportion prop share prevalence per"
SHARE = f"{SHARE_ALONE} rate ratio"
MEASUREMENT = """year yr month week day hour date time period quarter age weight height dose duration latitude
    mean median sd se score bed expected predicted lower upper ci"""

MEAN = "mean m avg average"
SD = "sd std stdev stddev"
SE = "se sei sem stderr sete"
TIME = "py pyr pyear pyo ptime persontime personyear exposure time year yr month week day hour night"
OF_TIME = f"{TIME} person patient pt total at risk of follow up followup fu observation"
PHRASES = {
    r"(?i)(?<![a-z])(standard|std?)[\W_]*dev(iation)?": " sd ",
    r"(?i)(?<![a-z])(standard|std?)[\W_]*err(or)?": " se ",
    r"(?i)(?<![a-z])(se)?(log|ln)(hr|or|rr|irr)(?![a-z])": r" \1 \2 \3 ",
}

DISEASED = "diseased disease dis case ill sick infected affected condition"
HEALTHY = "healthy nondiseased nondisease nondis noncase unaffected uninfected control"
OF_A_TEST = "test assay threshold cutoff cut reader method technique device kit index"
OF_ACCURACY = "sensitivity sens specificity spec ppv npv dor lr plr nlr auc ci"
CELL = re.compile(r"\b(?:n?([tf]) ?([pn])s?|(t(?=r)|f(?=a))(?:rue|alse) ?(p(?=os)|n(?=eg))[a-z]*)\b")

ABBREVIATED = re.compile(r"[nrdexy][etci012]i?|[tc][nrde]")  # such as nc, r1 or metafor's n2i
JOINED = re.compile(r"([tc])(pos|neg)|(event|death|total|mean|m|sd|time)s?([etc])")


def tokens(name: str) -> list[str]:
    folded = name.casefold().removesuffix("[]")  # as BUGS heads a column
    if ABBREVIATED.fullmatch(folded):
        return list(folded)
    if joined := JOINED.fullmatch(folded):
        return [part for part in joined.groups() if part]
    for phrase, short in PHRASES.items():
        name = re.sub(phrase, short, name)
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_in(word: str, vocabulary: str) -> bool:
    forms = {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    return not forms.isdisjoint(vocabulary.split())


def says(name: str, vocabulary: str) -> bool:
    return any(is_in(word, vocabulary) for word in tokens(name))


def says_only(name: str, vocabulary: str, filler: str = FILLER) -> bool:
    return says(name, vocabulary) and all(is_in(word, f"{vocabulary} {filler}") for word in tokens(name))


def is_non_event(name: str) -> bool:
    """Survivors and No events are. No. events, Non-fatal MI and Deaths on no treatment are not."""
    found = tokens(re.sub(r"(?i)\bno\.", "number ", name))
    is_negated = any(is_in(first, NEGATION) and is_in(then, EVENT) for first, then in pairwise(found))
    return is_negated or says(name, NON_EVENT) or (found[-1:] == ["no"] and says(name, EVENT))


def are_opposite(yes: str, no: str) -> bool:
    """Whether the second name counts those that the first leaves out, as Alive or Not dead does for Dead."""
    own, other = _lacking(yes, no), _lacking(no, yes)
    if not own:
        return says_only(other, NEGATION) and (is_non_event(no) or not says(yes, EVENT))
    return any(says_only(own, event) and says_only(other, rest) for event, rest in OPPOSITES.items())


def _lacking(name: str, other: str) -> str:
    """The words of a name that the other lacks, in the singular or the plural."""
    known = " ".join(f"{word} {word}s" for word in tokens(other))
    return " ".join(word for word in tokens(name) if not is_in(word, f"{known} {FILLER} with n number"))


def is_total(name: str) -> bool:
    """Total, Sample size and No. of operations are. Total cost, Patients with pain and Patient are not."""
    found = [word for word in tokens(name) if not word.isdecimal()]
    if found[-2:] == ["at", "risk"] or "denominator" in found:
        return True
    is_many = any(is_in(word, TOTAL) or (is_in(word, SUBJECT) and word.endswith("s")) for word in found)
    return is_many and says_only(" ".join(found), f"{TOTAL} {SUBJECT}", f"{FILLER} {COUNT} group")


def is_time(name: str) -> bool:
    """Person-years, Catheter days and Time at risk are. Year, Mean days and Rate per year are not."""
    units = [word for word in tokens(name) if is_in(word, TIME)]
    is_amount = any(word.endswith("s") or not is_in(word, "year yr month week day hour") for word in units)
    return (is_amount or name.lower() in ("t1i", "t2i")) and not says(
        name, f"{MEAN} {SD} {SE} {SHARE} {EARLIER} {EVENT} median age since to"
    )


def risk_factor(name: str) -> str:
    """What a column says of a person before treatment, if its name leaves no doubt. Age at death does not."""
    plain = " ".join(word for word in tokens(name) if not word.isdecimal())
    for kind in RISK_FACTORS:
        if says_only(BEFORE.sub("", plain), kind, f"{OF_A_RISK_FACTOR} {EARLIER}"):
            return kind
    if says(name, "admission") and says_only(plain, "type method", f"admission {FILLER}"):
        return "admission type"
    is_other = says(name, f"{LATER} {UNIT} {IDENTIFIER} {REMARK} date time day")
    return name if BEFORE.match(plain) and not is_other else ""


def is_categorical(name: str) -> bool:
    return says(name, "sex gender type method code smoker smoking diabetes urgency priority")


def cell_named(name: str) -> str | None:
    """tp for TP, True positives, n_TruePos or True +ve. None for TPR and True positive rate."""
    signed = re.sub(r"[-−–](ve\b|\s*$)", " neg ", re.sub(r"\+(ve\b)?", " pos ", name))
    spaced = " ".join(tokens(re.sub(r"(?<=[TF][PN])s\b", "", signed)))
    found = set(map("".join, CELL.findall(spaced)))
    return found.pop() if len(found) == 1 and not says(name, f"{SHARE} fraction") else None


def side_counted(name: str) -> int | None:
    """0 for a count of the people with the condition, as Diseased is, and 1 for those without."""
    filler = f"{FILLER} n number num total with people patient participant target"
    if says_only(name, HEALTHY, filler) or name.casefold() in ("nn", "n0"):
        return 1
    if says_only(name, DISEASED, f"{filler} {NEGATION} free") or name.casefold() in ("np", "n1"):
        return int(says(re.sub(r"(?i)\bno(\.| of\b| with\b)", "", name), f"{NEGATION} free"))
    return None


def is_test(name: str) -> bool:
    """Test, Index test and Assay name are. Reference test is not."""
    return says_only(
        name, "test assay modality marker biomarker", "index name type id number no diagnostic imaging"
    )


def is_analysis(name: str) -> bool:
    """A column that divides a review of tests into questions of their own."""
    return says_only(name, "analysis outcome condition target", "name number no")


def is_control(label: str) -> bool:
    """Placebo and Usual care are. Tight control and Standard dose are not."""
    return says_only(label, CONTROL, ARM_FILLER)
