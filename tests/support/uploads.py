"""Uploads that resemble the example songs, and three more songs with their romanisations."""

# The song's frame, with other things in it.
PARODIES = {
    "paper-boats": """We fold our little laundry loads
        And take them out onto the line
        The bleach is rushing down the sheet
        And carries off that shirt of mine
        Spin on, spin on, my woollen sock
        Go find the dryer and be free
        And if you reach your other half
        Then send a ball of lint to me
        My brother's pants are full of ink
        Our mother yells across the floor
        The soap is foaming on the stairs
        But we still need to wash one more""",
    "night-train": """The night snack leaves my gut behind
        I put my doughnuts by the door
        A stranger shares his fries with me
        His dip is dripping on the floor
        Oh, carry me across the mall
        Past every gym and every scale
        My burger waits beside the till
        So let the buns roll through the sale
        The chef is turning off the grill
        My tea is sweet, the gravy gray
        I count the nuggets, one by one
        And soon we chew into the day""",
    "monday-shift": """The alarm goes off and I can't find my cat
        There's a queue at the litter tray
        The tabby is tapping his paw on his bowl
        It's the third time he's eaten today
        Scratch the couch, topple the vase
        Dinner is a long way off
        Count the mice, count the treats
        It never adds up to enough
        The kitten plays the same seven tricks
        There's fur on my collar and sleeve
        I've opened the cat flap a hundred times
        But he never quite manages to leave""",
    "dia-de-mercado": """El lunes me subo al despacho
        Con la tablet y el cargador
        Los correos brillan en fila
        Y ya grita el director
        Póngame un kilo de informes
        Y un ratito de reunión
        Que hoy cumple plazos mi jefa
        Y trabajamos sin pensión
        La señora de las nóminas
        Me regala una grapadora
        Quise pedir unas vacaciones
        Y no me queda ni una hora""",
    "das-alte-fahrrad": """Im Keller steht mein alter Mann
        Die Leber ist voll Bier
        Der Pulli hat ein großes Loch
        Vom letzten Skatturnier
        Ich flicke beide Socken neu
        Und färb den Schnurrbart grün
        Die Stimme klingt noch wie zuvor
        Es lohnt sich, ihn zu ziehn
        Dann schiebe ich den Kerl hinauf
        Ihm tun die Zähne weh
        Doch abends pfeift das Hörgerät
        Bis ich zur Nachbarin geh""",
}

# The same words, as a singer or a listener might change them.
COVERS = {
    "paper-boats": """We fold our little paper boats
        And take 'em out into the rain
        The water's rushing down the street
        And carries them along the lane
        Sail on, sail on, my paper boat
        Go find the river and the sea
        And when you reach the other side
        Just send a letter back to me
        My sister's boots are full of mud
        Our father calls us from the door
        The soup is waiting on the stove
        But we still wanna fold one more""",
    "night-train": """The knight rain leaves the town be hind
        I put my suit case buy the draw
        A strange her shares his bred with me
        His dog is slipping on the flaw
        Oh, Carrie me a cross the dock
        Passed every feel and every lie
        My sister weights beside the see
        So let the we'll roll threw the knight
        The god is turning of the lambs
        My tee is called, the window grey
        I count the britches won by won
        And soon we write into the day""",
    "spare-key": """the shells are bear the books are pact
        the plate sore rapped in towers
        we found a ring behind the coach
        and grand pa's garden trials
        there's a pail square on the bed room all
        where the wedding pitcher hung
        and pen sill marks that climb the frame
        from when the twins were young
        the land lord once his spare key bag
        the fan is booked for new
        I never new how loud it is
        to cuff in an empty room""",
}

SUMMARIES = {
    "paper-boats": """Some children make toy ships out of paper.
        They bring them outside while it is raining.
        A stream in the road sweeps the toys away.
        They tell one to keep going until it gets to the ocean.
        They ask it to write to them when it arrives.
        The boy's shoes are muddy, and their mum is shouting for them.
        Dinner is ready, yet they would like to make another.""",
    "night-train": """A traveller departs from a city on an overnight railway journey.
        He sets his luggage down near the exit.
        Another passenger offers him some food, while a dog naps nearby.
        He asks to be taken through the darkness to the coast, where his sister is waiting.
        The conductor switches the lights out, and the drink has gone cool.
        He keeps a tally of bridges until the morning comes.""",
}

RAP = """Started in a basement with a borrowed mic
    Sold my only jacket and my cousin's bike
    Studio was rented by the quarter hour
    Living off of noodles, never had a shower
    {hook}
    Now the label's calling and I let it ring
    Got an old accountant checking everything
    Bought my aunt a bakery on Seventh Street
    Every Sunday morning there's enough to eat
    {hook}
    Critics at their laptops typing out their spite
    I'll be at the barber getting edges right
    Tell the kids in uniform to learn a trade
    Count your own receipts and see that you get paid
    {hook}"""

LOVE_SONG = """When you smile the sun begins to shine
    Tell me that you always will be mine
    I can feel your heart beside my own
    Promise I will never be alone
    I can't live without you
    I will never forget you
    Take my hand and come with me
    We belong together, can't you see"""

# Three lines of that song, which are in a thousand others too.
STOCK_LINES = {
    "de": "Ich kann ohne dich nicht leben\nIch werde dich nie vergessen\nNimm meine Hand und komm",
    "es": "No puedo vivir sin ti\nJamás te olvidaré\nToma mi mano y ven conmigo",
}

UNRELATED = {
    "en": """The dentist's chair is leaning back
        A lamp is in my eyes
        She asks about my holidays
        I gurgle my replies
        Rinse and spit, rinse and spit
        It's only a small drill
        The filling doesn't hurt at all
        Until you see the bill
        The magazines are ten years old
        The fish tank has one fish
        I swear to floss from this day on
        It's more of a fond wish""",
    "de": """Die Steuer ist im Mai schon fällig
        Ich such den Kassenbon
        Der Ordner quillt seit Jahren über
        Es läutet das Telefon
        Anlage N und Anlage S
        Was trag ich wo nur ein
        Der Drucker frisst das Formular
        Das kann doch gar nicht sein
        Das Amt schickt mir im Herbst Bescheid
        Zwölf Euro krieg ich raus
        Die reichen für ein Stück Gebäck
        Und für den Bus nach Haus""",
}

# Each song in its own script, and as a fan might type it.
ROMANISED = {
    "hi": (
        """सुबह की धूप में खेत चमकते हैं
        नीम के नीचे बच्चे खेलते हैं
        दादी की रसोई से खुशबू आई
        चूल्हे पे रखी है गरम मलाई
        चल मेरे साथी मेले में चलें
        झूले पे बैठकर बादल से मिलें
        शाम को लौटेंगे नदी के किनारे
        गिनते रहेंगे छत पे सितारे""",
        """Subah ki dhoop mein khet chamakte hain
        Neem ke neeche bachche khelte hain
        Daadi ki rasoi se khushboo aayi
        Chulhe pe rakhi hai garam malaai
        Chal mere saathi mele mein chalein
        Jhoole pe baithkar baadal se milein
        Shaam ko lautenge nadi ke kinaare
        Ginte rahenge chhat pe sitaare""",
    ),
    "ja": (
        """朝の台所で米を洗う
        窓の外には白い煙
        猫は座布団で丸くなり
        古い新聞を読んでいる
        今日も工場へ自転車で
        坂道の途中で鐘が鳴る
        帰りに豆腐を二つ買おう
        夕焼け商店街""",
        """asa no daidokoro de kome o arau
        mado no soto ni wa shiroi kemuri
        neko wa zabuton de maruku nari
        furui shimbun wo yonde iru
        kyo mo koujou e jitensha de
        sakamichi no tochuu de kane ga naru
        kaeri ni tofu wo futatsu kaou
        yuuyake shoutengai""",
    ),
    "ko": (
        """옥상에 널어 둔 하얀 이불이
        바람을 타고 춤을 추네
        골목 끝 빵집은 문을 열고
        고양이는 담장 위를 걷네
        오늘은 버스를 놓쳐도 좋아
        천천히 시장을 지나갈래
        할머니가 주신 귤 세 개를
        주머니에 넣고 노래할래""",
        """oksange neoreo dun hayan iburi
        barameul tago chumeul choone
        golmok kkeut ppangjibeun muneul yeolgo
        goyangineun damjang wireul geotne
        oneureun beoseureul nochyeodo joa
        cheoncheonhi shijangeul jinagallae
        halmeoniga jushin gyul se gaereul
        jumeonie neoko noraehallae""",
    ),
    "ru": (
        """На даче скрипит деревянная дверь
        И чайник поёт на веранде
        Сосед поливает капусту с утра
        В зелёной потёртой панаме
        Мы варим варенье из кислых слив
        И осы кружатся над тазом
        Последний автобус уходит в шесть
        Никто не поедет сразу""",
        """Na dache skripit derevyannaya dver
        I chaynik poyot na verande
        Sosed polivaet kapustu s utra
        V zelyonoy potyortoy paname
        My varim varenye iz kislykh sliv
        I osy kruzhatsya nad tazom
        Posledniy avtobus ukhodit v shest
        Nikto ne poyedet srazu""",
    ),
}
