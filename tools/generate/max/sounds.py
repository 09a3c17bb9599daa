"""What the examples need besides fluidml: things that sound."""

from tools.generate.max.patcher import Patcher, circuit

# What each parameter of the synth becomes, in the order of their names.
_SCALINGS = (
    *("55.*pow(16.\\, $f1)", "0.5+$f1*4.", "$f1*$f1*1.5", "0.5+$f1*8.", "$f1*$f1"),
    *("$f1*$f1", "100.*pow(80.\\, $f1)", "$f1*0.85", "0.5+$f1*$f1*15.", "$f1*0.5"),
)


def synth() -> Patcher:
    patcher = circuit(
        "Ten values from 0 to 1 play a sine with two modulators, noise, a filter and a pulse.",
        f"""
        20 0 in=<inlet>
        20 40 1380 values=[unpack{" 0." * len(_SCALINGS)}]
        160 200 first=[*~]
        160 230 sine1=[cycle~]
        160 260 depth1=[*~]
        440 200 second=[*~]
        440 230 sine2=[cycle~]
        440 260 depth2=[*~]
        20 310 carrier=[cycle~]
        720 230 noise=[noise~]
        720 260 hiss=[*~]
        20 360 filter=[lores~ 1000. 0.]
        1140 230 pulse=[cycle~]
        1140 260 swing=[*~]
        1140 290 level=[+~ 0.5]
        20 400 shaped=[*~]
        20 430 softer=[*~ 0.4]
        20 460 safe=[clip~ -1. 1.]
        20 490 out=<outlet>
        """,
        """
        in > values
        first > sine1 > depth1 > 1:carrier > filter > shaped > softer > safe > out
        second > sine2 > depth2 > 1:carrier
        noise > hiss > filter
        pulse > swing > level > 1:shaped
        """,
    )
    targets = ("carrier", "1:first", "1:depth1", "1:second", "1:depth2", "1:hiss", "1:filter", "2:filter")
    for index, (scaling, target) in enumerate(zip(_SCALINGS, (*targets, "pulse", "1:swing"), strict=True)):
        x = 20 + 140 * index
        patcher.put(x, 90, f"scale{index}=[expr {scaling}]", 134)
        patcher.place(0, f"{x} 150 ramp{index}={{$1 30}}\n{x} 180 line{index}=[line~]")
        patcher.wire(f"values:{index} > scale{index} > ramp{index} > line{index} > {target}")
    patcher.wire("line0 > first\nline0 > second")
    return patcher


def voice() -> Patcher:
    return circuit(
        "Plays a short note for each MIDI pitch.",
        """
        20 0 in=<inlet>
        20 40 note=[t b f]
        140 80 hertz=[mtof]
        140 110 sine=[cycle~]
        20 80 envelope={0.5 5 0. 150}
        20 110 line=[line~]
        20 150 shaped=[*~]
        20 180 out=<outlet>
        """,
        "in > note > envelope > line > shaped > out\nnote:1 > hertz > sine > 1:shaped",
    )


def add_output(patcher: Patcher, x: int, y: int, source: str, inside: Patcher) -> None:
    patcher.subpatcher(x, y, source, inside, source)
    patcher.place(
        y, f"{x} 32 volume=<gain~>\n{x} 68 speaker=<ezdac~>\n{x + 52} 72 150 Click the speaker, and turn up."
    )
    patcher.names["volume"]["orientation"] = 2
    patcher.wire(f"{source} > volume > speaker\nvolume > 1:speaker")
