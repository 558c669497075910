# Requests for `waypost bench drafts`. A language model wrote them and what each expects. None was
# used in tuning. Whoever tunes on them must replace them all.
#
# has:     words that the draft must hold, in controlled English
# reaches: exactly whom it may tell or share with; `me` is a notification
# asks:    words of the question, for a request that lacks something
# after:   an app that is installed first

- request: Should the tank drain to 12%, Luis needs a message
  has: [When tank is below 12]
  reaches: [Luis]
- request: buzz me if the greenhouse heats up beyond 38
  has: [When greenhouse is above 38]
  reaches: [me]
- request: Please notify Priya as soon as the battery has less than fifty percent left
  has: [When battery is below 50]
  reaches: [Priya]
- request: "Flood warning for Tom: creek level higher than 2.4"
  has: [When creek_level is above 2.4]
  reaches: [Tom]
- request: can you text maya when the freezer creeps over -12
  has: [When freezer is above -12]
  reaches: [Maya]
- request: If the greenhouse drops to 2, tell Grandpa Joe "Cover the seedlings"
  has: [When greenhouse is below 2, "'Cover the seedlings'"]
  reaches: [Grandpa Joe]
- {request: Message Tom whenever the gate swings open, has: [When gate is 'open'], reaches: [Tom]}
- {request: I want to know when the pump comes on, has: [When pump is 'on'], reaches: [me]}
- request: Keep Maya posted each time the pump changes state
  has: [When pump changes]
  reaches: [Maya]
- request: If the battery sensor hasn't been heard from in 90 minutes, let Luis know
  has: [When past(battery.time + 90m)]
  reaches: [Luis]
- request: Tom wants the wind speed daily at 05:45
  has: [Every day at 05:45, $wind]
  reaches: [Tom]
- request: update me on the freezer every twelve hours
  has: [Every 12h, $freezer]
  reaches: [me]
- request: Every morning at 8 send Priya Have you fed the goats?
  has: [Every day at 08:00, Have you fed the goats]
  reaches: [Priya]
- request: tell me to stoke the stove every 45 minutes
  has: [Every 45m, stoke the stove']
  reaches: [me]
- request: When people send PRICES, answer Eggs are three dollars a dozen
  has: [answering to 'prices', reply 'Eggs are three dollars a dozen']
  reaches: []
- request: Anyone who texts flood should get the creek level back
  has: [answering to 'flood', $creek_level]
  reaches: []
- request: While I'm away, Luis should get a copy of my mail
  has: ["When mail begins with '*'"]
  reaches: [Luis]
- {request: Let me see how the tank has been trending, has: [sensors.tank.history], reaches: []}
- request: I need a form for egg sales with buyer, amount and date
  has: [buyer (text), amount (number), date (text)]
  reaches: []
- request: Add a button I can hit to send Tom Bring the trailer
  has: [Offer the form, send Tom 'Bring the trailer']
  reaches: [Tom]
- {request: Let's have a roll call for drills, has: [This is the app roll-call], reaches: []}
- request: Maya and I need a list of camping gear to tick off
  has: [This is the app checklist]
  reaches: [Maya]
- request: somewhere for locals to post announcements
  has: [This is the app bulletin-board]
  reaches: []
- {request: Let Priya know if the wind gets strong, asks: number}
- {request: Text Hamish when the freezer is above zero, asks: who}
- request: bring that down to 10
  after: When tank is below 20, send Maya 'Tank low'.
  has: [When tank is below 10]
  reaches: [Maya]
- request: From now on it goes to Tom instead of Maya
  after: When tank is below 20, send Maya 'Tank low'.
  has: [When tank is below 20]
  reaches: [Tom]
- request: copy Priya in too
  after: When freezer is above -5, send Tom 'Thawing'.
  has: [When freezer is above -5, send Priya 'Thawing']
  reaches: [Priya, Tom]
- request: 6:20 am would suit better
  after: Every day at 07:00, send Maya 'Good morning'.
  has: [Every day at 06:20]
  reaches: [Maya]
- request: Change its message to Order a water delivery
  after: When tank is below 20, send Maya 'Tank low'.
  has: [send Maya 'Order a water delivery']
  reaches: [Maya]
