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
        160 240 first=[*~]
        160 270 sine1=[cycle~]
        160 300 depth1=[*~]
        440 240 second=[*~]
        440 270 sine2=[cycle~]
        440 300 depth2=[*~]
        20 350 carrier=[cycle~]
        720 270 noise=[noise~]
        720 300 hiss=[*~]
        20 400 filter=[lores~ 1000. 0.]
        1140 270 pulse=[cycle~]
        1140 300 swing=[*~]
        1140 330 level=[+~ 0.5]
        20 440 shaped=[*~]
        20 470 softer=[*~ 0.4]
        20 500 safe=[clip~ -1. 1.]
        20 530 out=<outlet>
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
        patcher.put(x, 110, f"scale{index}=[expr {scaling}]", 134)
        patcher.place(0, f"{x} 160 ramp{index}={{$1 30}}\n{x} 190 line{index}=[line~]")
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
    patcher.wire(f"{source} > volume > speaker\nvolume > 1:speaker")
