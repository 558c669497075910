# Requests for `waypost bench drafts`. A language model wrote them and what each expects, before the
# building blocks had examples. Tune nothing on them: write others for that.
#
# has:     words that the draft must hold, in controlled English with its inputs
# reaches: exactly whom it may tell or share with; `me` is a notification
# asks:    words of the question, for a request that lacks something
# after:   an app that is installed first

- {request: warn Maya when the tank is under 20%, has: [When tank is below 20], reaches: [Maya]}
- request: If the freezer gets warmer than -10, message Tom
  has: [When freezer is above -10]
  reaches: [Tom]
- request: I want an alert as soon as the battery dips beneath 35 percent, sent to me
  has: [When battery is below 35]
  reaches: [me]
- request: Let Grandpa Joe know whenever the creek level climbs past 1.8 metres
  has: [When creek_level is above 1.8]
  reaches: [Grandpa Joe]
- request: greenhouse hotter than thirty-two degrees? text priya
  has: [When greenhouse is above 32]
  reaches: [Priya]
- request: When wind tops 60, send Luis "Tie down the boats"
  has: [When wind is above 60, send Luis 'Tie down the boats']
  reaches: [Luis]
- {request: Ping me if someone opens the gate, has: [When gate is 'open'], reaches: [me]}
- {request: tell Luis when the pump switches off, has: [When pump is 'off'], reaches: [Luis]}
- request: Any time the gate changes, Tom should hear about it
  has: [When gate changes]
  reaches: [Tom]
- request: Notify Priya if we get nothing from the freezer for 3 hours
  has: [When past(freezer.time + 3h)]
  reaches: [Priya]
- request: Send Maya the tank level each morning at 6:30
  has: [Every day at 06:30, $tank]
  reaches: [Maya]
- {request: give me a battery reading every 4 hours, has: [Every 4h, $battery], reaches: [me]}
- request: At 9 pm every night, tell Tom to shut the hens in
  has: [Every day at 21:00, shut the hens in']
  reaches: [Tom]
- {request: Nudge me hourly to drink some water, has: [Every hour, drink some water'], reaches: [me]}
- request: If anybody texts HOURS, respond with We are open from dawn to dusk
  has: [answering to 'hours', reply 'We are open from dawn to dusk']
  reaches: []
- request: Let visitors get the wind reading by sending the word breeze
  has: [answering to 'breeze', $wind]
  reaches: []
- request: Pass all my incoming mail on to Priya
  has: ["When mail begins with '*'"]
  reaches: [Priya]
- {request: I'd like a graph of the greenhouse, has: [sensors.greenhouse.history], reaches: []}
- request: Make a bird sightings log with species, place and count
  has: [species (text), place (text), count (number)]
  reaches: []
- request: One button that tells Maya I got home safely
  has: [Offer the form, send Maya 'I got home safely']
  reaches: [Maya]
- {request: We need to vote on things, has: [This is the app poll], reaches: []}
- request: Set up a to-do list that I share with Luis
  has: [This is the app checklist]
  reaches: [Luis]
- {request: something to keep count of our food stocks, has: [This is the app inventory], reaches: []}
- {request: Warn Tom when the battery is running low, asks: number}
- {request: Alert Beatrice if the tank goes over 95, asks: who}
- request: make it 30%
  after: When tank is below 20, send Maya 'Tank low'.
  has: [When tank is below 30]
  reaches: [Maya]
- request: Priya should get that warning, not Maya
  after: When tank is below 20, send Maya 'Tank low'.
  has: [When tank is below 20]
  reaches: [Priya]
- request: include Luis as well
  after: When freezer is above -5, send Tom 'Thawing'.
  has: [When freezer is above -5, send Luis 'Thawing']
  reaches: [Luis, Tom]
- request: push it back to 8:15 am
  after: Every day at 07:00, send Maya 'Good morning'.
  has: [Every day at 08:15]
  reaches: [Maya]
- request: Have it say Top up the tank today
  after: When tank is below 20, send Maya 'Tank low'.
  has: [send Maya 'Top up the tank today']
  reaches: [Maya]
