"""The forms of the English verbs and nouns in the glossary."""

import re

_IRREGULAR = """
bite bit bitten, blow blew blown, break broke broken, bring brought, buy bought, catch caught,
come came come, become became become, cut cut, dig dug, draw drew drawn, drive drove driven,
fall fell fallen, feel felt, get got gotten, give gave given, go went gone, do did done, have had,
hang hung, hit hit, hold held, hurt hurt, keep kept, lay laid, lead led, leave left, let let,
lie lay lain, lose lost, make made, meet met, pay paid, put put, read read, rise rose risen,
run ran run, see saw seen, sell sold, set set, shake shook shaken, shoot shot, sleep slept,
spend spent, spit spat, stand stood, misunderstand misunderstood, steal stole stolen, stick stuck,
strike struck, string strung, sweep swept, take took taken, tell told, throw threw thrown,
undo undid undone, begin began begun
"""
_PASTS = {forms[0]: (forms[1], forms[-1]) for forms in map(str.split, _IRREGULAR.split(","))}
_DOUBLES = re.compile(r"(?:[^aeiou]*|backst|subm|beg)[aeiou][^aeiouwxy]")
_PLURALS = {"man": "men", "woman": "women", "person": "people"}


def verb_forms(verb: str) -> tuple[str, ...]:
    """Its plain form, third person, present participle, past and past participle."""
    if verb == "be":
        return "be", "is", "being", "was", "been"
    stem = verb + verb[-1] if _DOUBLES.fullmatch(verb) else verb + "k" * verb.endswith("ic")
    ongoing = re.sub(r"(?<!e)e$", "", re.sub("ie$", "y", stem)) + "ing"
    past = re.sub("e$", "", re.sub("(?<![aeiou])y$", "i", stem)) + "ed"
    third = {"have": "has", "go": "goes", "do": "does"}.get(verb, plural(verb))
    return verb, third, ongoing, *_PASTS.get(verb, (past, past))


def plural(noun: str) -> str:
    if noun in _PLURALS:
        return _PLURALS[noun]
    if re.search("(?<![aeiou])y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if re.search("(s|x|z|ch|sh)$", noun) else "s")
