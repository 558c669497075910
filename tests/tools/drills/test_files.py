import pytest

from waypost.providers.contract.errors import Refusal
from waypost.tools.drills.files import load
from waypost.tools.drills.plan import Contact, Fault, FaultKind, Message

TOML = 'duration_s = 600\ncontacts = "trace.tsv"\nmessages = "mail.csv"\n'
TRACE = "0\tCONN\t1\tana\tup\n90.5\tCONN\t1\tana\tdown\n"
HEADER = "at_s,from,to,ttl_s,text\n"
MAIL = HEADER + '10.5,ana,1,3600,"Yes, café"\n'
MASTS = "0 CONN ana mast up\n0 CONN 0 7 up\n"
FAULT = '[[faults]]\nat_s = 5\nkind = "crash"\nnodes = ["ana"]\n'


@pytest.fixture
def drill(tmp_path):
    def drill(toml=TOML, trace=TRACE, mail=MAIL):
        for name, text in ("drill.toml", toml), ("trace.tsv", trace), ("mail.csv", mail):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / "drill.toml")

    return drill


def test_a_clean_drill(drill):
    plan = drill(TOML + 'region = "us"\nPreset = "short-fast"\n' + FAULT + "for_s = 60\n")
    assert (plan.duration_s, plan.region, plan.preset) == (600, "US", "SHORT_FAST")
    assert plan.contacts == (Contact(0, "1", "ana", True), Contact(90.5, "1", "ana", False))
    assert plan.messages == (Message(10.5, "ana", "1", 3600, "Yes, café"),)
    assert plan.faults == (Fault(5, FaultKind.CRASH, frozenset({"ana"}), 60),)


@pytest.mark.parametrize(
    "written", ['["mast", "0", "7"]', '["MAST", 0, 7.0, "07"]', '"7,0, Mast,"', '["mast; 7", 0]']
)
def test_stock_radios_however_they_are_written_are_no_nodes(drill, written):
    plan = drill(f"{TOML}stock_radios = {written}\n", TRACE + MASTS)
    assert (plan.stock_radios, plan.nodes) == ({"mast", "0", "7"}, ["1", "ana"])


def test_no_fault_is_lost_for_the_way_its_header_is_written(drill):
    plan = drill(TOML + FAULT + FAULT.replace("faults", '"faults"'))
    assert len(plan.faults) == 2


@pytest.mark.parametrize(
    "files",
    [
        {"mail": HEADER + '# by hand\n10.5,ana,1,"3,600.0","Yes, café"'},
        {"toml": "\ufeff" + TOML.replace("\n", "\r\n")},
        {"trace": "\ufeff# by hand\n\n90.5  conn  01 ANA Down\r\n0 CONN 1.0 ana UP"},
        {"trace": "Our walk\ntime;kind;a;b;state\n0;CONN;1;ana;up;\n;;;;\n90,5;CONN;1;ana;down"},
        {"trace": '"0","CONN","1","ana","up"\n"90.5","CONN","1","ana","down"'},
        {"mail": "\ufeffMail\n\nAt_s;From;To;TTL_s;Text\r\n10,5;Ana;1;3 600;Yes, café\r\n;;\r\n"},
        {"mail": "text\tto\tnote\tfrom\tttl_s\tat_s\nYes, café\t1.0\tx\t ana \t3600\t10.5"},
    ],
)
def test_files_as_people_save_them_read_the_same(drill, files):
    assert drill(**files) == drill()


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"toml": TOML + "loss = "}, r"drill.toml, line 4: not valid TOML .Invalid value"),
        ({"toml": TOML + "loss =\xa00.1"}, "line 4: .* the no-break space there"),
        ({"toml": TOML + "region = “US”"}, "line 4: .* the left double quotation mark there"),
        ({"toml": TOML + "a." * 50_000 + "b = 1"}, "line 4: a key may have 32 parts"),
        ({"toml": TOML + "a = " + "[" * 50_000}, "nested too deeply"),
        ({"toml": TOML + "loss = 10"}, "drill.toml, line 4: `loss` is 10; give a number from 0"),
        ({"toml": TOML + "loss = nan"}, "line 4: `loss` is nan"),
        ({"toml": TOML + "chater_s = 9"}, "line 4: There is no key 'chater_s'; try chatter_s"),
        ({"toml": TOML + 'region = "EU_686"'}, "line 4: There is no region 'EU_686'; try .*EU_868"),
        ({"toml": TOML.replace("mail.csv", "gone.csv")}, "line 3: there is no file .*gone.csv"),
        ({"toml": TOML.replace("duration_s", "seed")}, "line 1: `duration_s` is missing"),
        ({"toml": TOML + FAULT + FAULT.replace("ana", "anna")}, "line 11: There is no node 'anna'"),
        ({"toml": TOML + FAULT.replace("crash", "loss")}, "line 4: a loss fault takes `loss`"),
        ({"toml": TOML + "faults = [1]"}, "line 4: a fault must be a table"),
        ({"toml": TOML + 'Stock-Radios = ["anna"]'}, "line 4: There is no radio 'anna'; try ana"),
        ({"toml": TOML + "stock_radios = true"}, "line 4: `stock_radios` is True; give a list"),
        ({"toml": TOML + 'stock_radios = ["ANA"]'}, "mail.csv, line 2: ana is a stock radio"),
        ({"toml": TOML + "stock_radios = 1"}, "mail.csv, line 2: 1 is a stock radio"),
        (
            {"toml": TOML + "stock_radios = 7\n" + FAULT.replace("ana", "7"), "trace": MASTS},
            "line 5: 7 is a stock radio, which has no daemon",
        ),
        ({"trace": TRACE + "95 CONN 1 ana sideways"}, "trace.tsv, line 3: .* is no contact"),
        ({"trace": "5 CON 1 ana up\n" + TRACE}, "trace.tsv, line 1: .* is no contact"),
        ({"trace": TRACE + "-5 CONN 1 ana up"}, "line 3: `time` is '-5'"),
        ({"trace": TRACE + "5 CONN 1 1 up"}, "line 3: node 1 meets itself"),
        ({"trace": "n/a CONN 1 ana up\n" + TRACE}, "line 1: `time` is 'n/a'"),
        ({"trace": TRACE + "#REF! CONN 1 ana up"}, "line 3: `time` is '#REF!'"),
        ({"mail": MAIL + "#N/A,ana,1,60,Yes"}, "line 3: `at_s` is '#N/A'"),
        ({"mail": HEADER.replace(",", ";") + "5;ana;1;86.400;Yes"}, "line 2: .*thousands or"),
        ({"trace": ""}, "trace.tsv: it has no contacts"),
        ({"mail": "when,from,to\n"}, "mail.csv, line 1: no row names each column"),
        ({"mail": MAIL + "5,ana,1,60,Yes, café"}, "mail.csv, line 3: it has more cells"),
        ({"mail": MAIL + '5,ana,1,60,"Yes\n6,ana,1,60,No'}, "line 3: .*quotation marks"),
        ({"mail": MAIL + '"1,500",ana,1,60,Yes'}, "line 3: .*thousands or decimals"),
        ({"mail": MAIL + "5,ana,1,0,Yes"}, "line 3: `ttl_s` is 0"),
        ({"mail": MAIL + "5,ana,,60,Yes"}, "line 3: `to` is empty"),
        ({"mail": MAIL + "5,ana,1,60," + "x" * 20_000}, "line 3: the text is over"),
        ({"mail": MAIL.encode("cp1252")}, "mail.csv, line 2: it is not UTF-8"),
    ],
)
def test_a_bad_drill_names_the_file_the_line_and_the_cause(drill, files, complaint):
    with pytest.raises(Refusal, match=complaint):
        drill(**files)
