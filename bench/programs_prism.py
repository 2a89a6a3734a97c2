"""The models of `programs.py` as PRISM programs, and running PRISM on them.

Each starts from the same probabilities as ours, so that the log-likelihoods can be compared.
"""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

MAIN = """
prism_main([Data,Text]) :-
    parse_atom(Text,Steps), load_clauses(Data,Goals,[]),
    ( begin(S,Ps), set_sw(S,Ps), fail ; true ),
    set_prism_flag(init,none), set_prism_flag(default_sw_d,0), set_prism_flag(epsilon,1.0e-12),
    set_prism_flag(max_iterate,Steps), set_prism_flag(learn_message,none),
    learn(Goals),
    learn_statistics(learn_time,All), learn_statistics(em_time,EM),
    learn_statistics(num_iterations,N), learn_statistics(log_likelihood,LL),
    format("~nRESULT ~6f ~6f ~d ~9f~n",[All,EM,N,LL]).
"""

HMM = """
seen(Xs) :- msw(start,S), chain(S,Xs).
chain(S,[X|Xs]) :- msw(show(S),X), ( Xs == [] -> true ; moved(S,Xs) ).
moved(S,Xs) :- msw(move(S),T), chain(T,Xs).
"""

# Calls leave their end unbound, rules share their suffixes, and the next word is tested first.
PCFG = """
:- p_not_table tail/3.
seen(Ws) :- start(S), derive(S,Ws,R), R == [].
derive(A,L,R) :- L = [W|_], first(A,W), rule(A,Rest), tail(Rest,L,R), msw(rule(A),Rest).
tail(S,L,R) :-
    ( S == 0 -> R = L
    ; L = [W|L1], suffix(S,Kind,X,Next),
      ( Kind == word -> X == W, tail(Next,L1,R)
      ; first(X,W), ( Next == 0 -> derive(X,L,R) ; rest(S,L,R) ) ) ).
rest(S,L,R) :- suffix(S,_,X,Next), derive(X,L,M), tail(Next,M,R).
"""


def listed(items):
    return f"[{','.join(map(str, items))}]"


def declared(switches):
    values = [f"values({name},{listed(range(len(s.outcomes)))})." for name, s in switches.items()]
    probs = {name: [f"{p:.17e}" for p in s.probs.values()] for name, s in switches.items()}
    return "\n".join(values + [f"begin({name},{listed(own)})." for name, own in probs.items()])


def hmm(model, data):
    switches = {"start": model.start}
    for state in model.start.outcomes:
        switches |= {f"move({state})": model.move[state], f"show({state})": model.show[state]}
    return HMM + declared(switches), map(listed, data)


def network(net, data):
    """Pearl's messages, a predicate for each. Evidence is nested as the tree is, to be shared."""
    clauses, switches = [], {}

    def visit(name, source):
        parents, children = net.parents[name], net.children[name]
        around = [other for other in (*parents, *children) if other != source]
        body = [f"{p}(E{p},X{p})" for p in parents if p != source]
        body.append(f"( E == u -> true ; X{name} = E )")
        body.append(f"msw(t({name},{listed(f'X{p}' for p in parents)}),X{name})")
        if above := [f"E{p}" for p in parents if p != source]:  # these are summed out first
            known = f"X{source}" if source in parents else 0
            head = f"drawn_{name}({listed(['E', *above])},{known},X{name})"
            clauses.append(f"{head} :- {', '.join(body)}.")
            body = [head]
        body += [f"{c}(E{c},X{name})" for c in children if c != source]
        value = f"X{source}" if source in parents else f"X{name}" if source else "0"
        evidence = listed(["E", *(f"E{other}" for other in around)])
        clauses.append(f"{name}({evidence},{value}) :- {', '.join(body)}.")
        below = [visit(other, name) for other in around]
        return lambda seen: listed([seen.get(name, "u"), *(part(seen) for part in below)])

    for name in net.parents:
        for switch in net.rows(name):
            switches[f"t({name},{listed(re.findall(r', ([0-9]+)', switch.name))})"] = switch
    root = next(iter(net.parents))
    nested = visit(root, None)
    program = "\n".join([f"seen(E) :- {root}(E,0).", *clauses, declared(switches)])
    return program, (nested(dict(filter(None, record))) for record in data)


def pcfg(grammar, data):
    names, suffixes = {}, {(): 0}

    def name(symbol):
        return names.setdefault(symbol, len(names))

    def suffix(symbols):
        if symbols not in suffixes:
            suffix(symbols[1:])
            suffixes[symbols] = len(suffixes)
        return suffixes[symbols]

    symbols = list(dict.fromkeys(rule.lhs() for rule in grammar.productions()))
    rests = {name(a): [suffix(r.rhs()) for r in grammar.productions(lhs=a)] for a in symbols}
    lines = [f"start({name(grammar.start())}).", "begin(_,_) :- fail."]
    lines += [f"values(rule({a}),{listed(own)})." for a, own in rests.items()]
    lines += [f"rule({a},{rest})." for a, own in rests.items() for rest in own]
    for rest, number in list(suffixes.items())[1:]:
        kind = "word" if isinstance(rest[0], str) else "goal"
        lines.append(f"suffix({number},{kind},{name(rest[0])},{suffixes[rest[1:]]}).")
    for a in symbols:
        corners = {r.rhs()[0] for b in grammar.leftcorners(a) for r in grammar.productions(lhs=b)}
        lines += sorted(f"first({name(a)},{name(w)})." for w in corners if isinstance(w, str))
    return PCFG + "\n".join(lines), (listed(map(name, sentence)) for sentence in data)


def run(upprism, program, observations, steps):
    """CPU seconds for all but EM's steps, and for one step; and the last log-likelihood."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "m.psm").write_text(program + "\n" + MAIN)
        lines = [f"count(seen({one}),{n}).\n" for one, n in Counter(observations).items()]
        (Path(folder) / "m.dat").write_text("".join(lines))
        command = [Path(upprism).absolute(), "m.psm", "m.dat", str(steps)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not (found := re.search("RESULT (.*)", done.stdout)):
        raise SystemExit(f"PRISM failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    whole, em, taken, log_likelihood = map(float, found[1].split())
    if taken != steps:
        raise SystemExit(f"PRISM stopped after {taken:.0f} steps, not {steps}")
    return whole - em, em / steps, log_likelihood
