# Written and labelled by a language model. Nothing was tuned on these: keep it so, or replace them.
mail:
  Needs you:
    - Are you still coming to the meeting on Thursday?
    - The fence by the creek is down and your heifers are on the road
    - pls send me the vet's number
    - Generator died at 3am, freezer is warming up
    - Don't forget to shut the hen house tonight
    - I need the post driver back before the weekend
    - Dad had a fall, ring me when you get this
    - what time does the ferry go
    - Smoke coming from behind your hay shed
    - Could someone feed the dogs tomorrow
    - We are out of diesel up here
    - Sign the grazing form and drop it at the office
  News:
    - Made it to the hut, going to sleep now
    - Happy birthday from all of us
    - The pump is running again, it was only the fuse
    - Lambing finished, 41 in total
    - Beautiful sunrise on the ridge this morning
    - Parcel was delivered to the store
    - No need to come, we managed
    - Kids loved the visit
    - I paid the feed bill yesterday
    - Snow has melted on the lower track
    - ok see you then
    - The new neighbours seem nice
files:
  boat.md: |
    # Workboat

    ## Outboard

    Mix the fuel at 50 to 1 with two-stroke oil.

    Flush it with fresh water for ten minutes after every trip in the sea.

    The spark plug is an NGK B7HS, gapped to 0.6 mm.

    ## Mooring

    The boat lies on buoy 14, east of the slip. Check the shackle each spring.

    Do not go out when the wind is above 25 knots.

    ## Safety

    - Flares are in the yellow canister under the stern seat.
    - The coastguard listens on VHF channel 16.
    - The boat may carry six people at most.
  bees.txt: |
    Hive 1 has a marked queen from 2024 and is calm. Hive 2 swarmed in June and is bad-tempered.

    Treat for varroa with oxalic acid in December, when there is no brood.

    Winter syrup is two parts sugar to one part water. Stop feeding by October.

    The extractor is borrowed from Hannah, who wants it back cleaned with cold water only.

    Last season we took 38 kg of honey, and sold it at 9 pounds a jar.
  cabin.md: |
    # Cabin

    ## Water

    The stopcock is behind the panel under the kitchen sink.

    Drain the pipes before the first frost by opening the tap at the foot of the steps.

    ## Power

    There are four batteries of 100 Ah. The inverter cuts out below 11.5 volts.

    Brush snow off the solar panels with the soft broom, never the shovel.

    ## Stove

    The chimney was swept on 3 September by Olu.

    Burn only birch that has dried for two years.
questions:  # With words of the passage that answers, or null if none does.
  What is the fuel mix for the outboard?: 50 to 1
  Which spark plug does the outboard take?: B7HS
  where is the boat moored: buoy 14
  How windy is too windy to go out?: 25 knots
  Where are the flares kept?: yellow canister
  How do I reach the coastguard?: channel 16
  How many people can the boat take?: six people
  When do we treat the bees for mites?: oxalic acid
  how do I make syrup for winter: two parts sugar
  Who owns the extractor?: Hannah
  How much honey did we get?: 38 kg
  Where do I turn off the water in the cabin?: stopcock
  At what voltage does the inverter stop?: 11.5 volts
  Who swept the chimney?: Olu
  What wood goes in the stove?: birch
  How do I keep the pipes from freezing?: Drain the pipes
  What is the wifi password?: null
  How much did the boat cost?: null
  Who insures the cabin?: null
  What colour is hive 3?: null
  When is the dentist appointment?: null
  Where did we buy the solar panels?: null
notes:
  Remember that the spare anchor is in Tom's garage: the spare anchor is in Tom's garage
  "note: hive 2 was requeened today": hive 2 was requeened today
  Write down that the cabin roof leaks over the porch: the cabin roof leaks over the porch
reports:  # Kind, urgency, place and people.
  Man collapsed outside the post office, not responding: [medical, urgent, post office, null]
  Grass fire moving fast toward Miller Ridge: [fire, urgent, Miller Ridge, null]
  Rockfall has shut the pass road, nobody hurt: [road, routine, pass road, null]
  Shelter at St Anne's church has 45 people and will run out of baby formula on Sunday: [supplies, routine, St Anne's church, 45]
  Two hikers overdue on Eagle Trail since last night: [missing, urgent, Eagle Trail, 2]
  River over its banks at Low Meadow, family of 5 on the roof: [flood, urgent, Low Meadow, 5]
  Streetlights and power off along Birch Avenue: [utility, routine, Birch Avenue, null]
  Signing off for the night: [other, routine, null, null]
  car crash at Dunmore junction, 3 injured, one pinned inside: [medical, urgent, Dunmore junction, 3]
  Bin fire behind the library is out now: [fire, routine, library, null]
  Some water in the cellar of the town hall, not getting worse: [flood, routine, town hall, null]
  Live wire on the ground in Park Road, children nearby: [utility, urgent, Park Road, null]
  Need 20 litres of petrol at checkpoint B when convenient: [supplies, routine, checkpoint B, null]
  Elderly woman with dementia wandered off from Rose Cottage: [missing, urgent, Rose Cottage, null]
  Big pothole on Highway 7: [road, routine, Highway 7, null]
  One volunteer has blisters, treated at the aid tent: [medical, routine, aid tent, 1]
  House burning on Kiln Street with 2 kids inside: [fire, urgent, Kiln Street, 2]
  8 of us are waiting at the ferry terminal, all ok: [other, routine, ferry terminal, 8]
  My husband has chest pains and is sweating: [medical, urgent, null, null]
  Cell tower on Signal Hill has been dead for 2 hours: [utility, routine, Signal Hill, null]
