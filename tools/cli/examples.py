"""The examples that end each command's --help. A group shows those of all its commands."""

import click

EXAMPLES = """\
init --name Ana --radio tcp://192.168.1.20:4403
init --name Hub --radio serial:///dev/ttyUSB0 --http 0.0.0.0:8080
run
status --json
contact card --qr
contact add CARD --name Maya
contact accept Noor
contact rename Maya "Maya K"
contact policy Maya direct-only
contact revoke Maya
group add farm Maya Noor
group remove farm Noor
team invite --qr
team join CODE
team status
radio scan
radio setup --region REGION
radio virtual a b --apart --loss 0.1
broker password mqtts://shed@broker.example.org
secret weather-key < key.txt
completion bash > ~/.local/share/bash-completion/completions/waypost
completion zsh > ~/.zfunc/_waypost
completion fish > ~/.config/fish/completions/waypost.fish
send Maya "the north gate is open" --ttl 3d
send Maya - < report.txt
inbox --limit 10
inbox --follow --json
outbox --limit 10
trace ID
cancel ID
conversation delete Maya
remind "Friday 9 am" "check the pump"
route Maya --policy direct-only
relay contacts
courier export /media/usb/mail.txt
courier import /media/usb/mail.txt
emergency call "broken leg, at the ford" --test
emergency acknowledge ID "20 minutes away"
emergency stand-down ID
ask "let Maya know the north gate is open"
ask --dry-run - < request.txt
model connect laptop http://192.168.1.30:8080 --key laptop-key
model pull HuggingFaceTB/SmolLM2-360M-Instruct
agent new logbook
agent run ./logbook "remember that the east well is dry"
agent publish ./logbook --version 1.0.0
agent import triage.afps-bundle --signed
agent set triage team=North --lock
agent export logbook --bundle --sign
instance new logbook --name ridge-team
instance put ridge-team pump-manual.md
instance search ridge-team pump seal
instance share ridge-team report.md token:tablet
instance wake ridge-team "search the notes for pump seal" --cron "30 6 * * mon" --tell
instance upgrade ridge-team --dry-run
instance checkpoint ridge-team before-winter
instance export ridge-team
held
approve ID
deny ID
undo ID
resolve ID did-not
do note.write text="the key is in the shed"
job show ID
job edit STEP text="back at six"
shadow on
shadow report
procedure save "tank report" JOB
procedure run "tank report"
app list --library
app preview check-in --surface terminal
app install check-in coordinator=Base
app press check-in delayed note="Back by 17:30"
peer ask Hub how full is the tank
peer call Hub sensor.read sensor=tank --wait
grants
revoke ID
halt
halt --lift
console
console --name tablet --allow mail.inbox,message.send --to Maya
mcp add weather --secret API_KEY=weather-key -- python weather.py
mcp review weather
mcp accept weather HASH --tool forecast
token new logger --allow mail.inbox
token new gauge --allow data.send=rain --to Village
token allow tablet --allow status
token revoke tablet
sensor add pack radio --field voltage --battery li-ion
sensor add rain push --unit mm
sensor read pack
budget
service install --dry-run
kit /media/usb/kit --python 3.13
clock set 2027-03-14 09:30
backup /media/stick/hub.backup --passphrase
restore /media/stick/hub.backup
recovery
recovery accept
recovery salvage
doctor
inspect
record verify
record search diesel Maya
record search --kind mesh.delivered
record show 412
record size
record export search.span --last 3d --with-text
record check search.span --card CARD --list
rpc mail.inbox limit=3
demo
demo --stay
drill run courier --router epidemic
drill compare courier --report courier.html
drill live Maya --count 5
bench relay
eval requests.jsonl --limit 50
""".splitlines()


def add_examples(command: click.Command, path: str) -> None:
    """A command that has written its own epilog keeps it."""
    lines = [f"  waypost {line}" for line in EXAMPLES if f"{line} ".startswith(f"{path} ")]
    if lines and not command.epilog:
        command.epilog = "\n".join(["\b", "Examples:", *lines])
    for name, below in getattr(command, "commands", {}).items():
        add_examples(below, f"{path} {name}")
