import pytest

from waypost.daemon.people.guests.plea_words import Plea, weigh

CLEAR = [
    *("SOS-broken leg", "🚨 SOS at the ford", "*SOS* ford", "S O S", "s.o.s.", "ＳＯＳ", "SOSSS"),
    *("please SOS", "mayday mayday", "... --- ...", "🆘", "СОС", "broke my ankle SOS"),
    *("sos by the bridge", "sos is anyone there", "sos do not come by the road", "sos un herido"),
    *("sos button is dead, broke my leg", "sos paddler missing", "help I fell hard"),
    *("SOSbroken leg", "Sosneed ambulance"),
    *("sosososos", "need ambulence", "real emergency not exercise", "get mountain rescue"),
    *("🔔 sos at the lake\a", "🔔 Alert Bell Character! \a sos", "\u200fsos"),
    *(
        "help I fell",
        "need help",
        "need help broke my leg",
        "HELP HELP",
        "heeelp hes not breathing",
    ),
    *("call an ambulance", "send help", "socorro", "ayuda no puedo respirar", "à l’aide"),
    *("au secours", "Hilfe, er ist bewusstlos", "aiutatemi", "ratunku", "помогите", "рятуйте"),
    *("İMDAT", "النجدة", "救命啊", "助けて"),
]
DOUBTFUL = [
    *(
        "help!",
        "HELP",
        "helpp",
        "help im cold",
        "ayuda",
        "Hilfe",
        "🔔",
        "🔔 Alert Bell Character!\a",
    ),
    *("he is not breathing", "we are lost", "barn on fire", "cant get up", "me rompí la pierna"),
    *("sos un genio", "I need help at the gate", "hjälp", "动不了"),
    *("I need help, fell on the training run", "need your help now", "tree fell on Ben"),
    *("no SOS button so texting, I broke my leg", "lost my husband on the ridge"),
    "thank you please help me",
    *("911 cabin 6", "pls come quick", "cant brethe", "he;p me", "Mayday parade at noon"),
]
ORDINARY = [
    *("help", "Help", "help?", "help mail", "thanks for the help", "glad to help", "so", "fire"),
    *("need help moving the sofa tomorrow", "can you help with the pump?", "how do I send sos?"),
    *("call police station about permit", "tree fell on the fence", "get rescue remedy"),
    *("sosa is here", "vos sos de acá?", "May Day parade at ten", "route 505", "nobody hurt"),
    *("lost my glove", "fire is lit", "stuck in traffic", "emergency kit restocked", "fell asleep"),
    *("battery is dying", "rescue dog training on Saturday", "cold and dark out here", "👍", ""),
    *("gracias por la ayuda", "Erste Hilfe Kurs morgen", "спасибо за помощь", "谢谢你的帮助"),
]


@pytest.mark.parametrize(
    ("plea", "texts"), [(Plea.CLEAR, CLEAR), (Plea.DOUBTFUL, DOUBTFUL), (Plea.NONE, ORDINARY)]
)
def test_a_text_is_weighed(plea, texts):
    assert {text: weigh(text) for text in texts} == dict.fromkeys(texts, plea)
