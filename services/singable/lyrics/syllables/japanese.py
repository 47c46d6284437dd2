"""Japanese moras. Kana are exact; a kanji's length is estimated from its neighbours."""

import re

_KANJI = "㐀-䶿一-鿿豈-龎𠀀-𲎯〇〆"
# Small kana join the mora before them. The small tsu and the long-vowel bar have their own.
_KANA_MORA = re.compile("(?![ぁぃぅぇぉゃゅょゎァィゥェォャュョヮ])[ぁ-ゖゝゞァ-ヺー-ヾ]")
_KANJI_RUN = re.compile(f"([{_KANJI}][{_KANJI}々]*)(?=([ぁ-ゖ]?))")
# Lyric sheets give an unusual reading in brackets, and that is what is sung: 運命(さだめ).
_FURIGANA = re.compile(f"[{_KANJI}々]{{1,8}}[(《]([ぁ-ゖァ-ヺー]+)[)》]")
_PARTICLES = frozenset("はがをにのともでへやよ") | {""}

# Most readings have two moras. These are the common kanji that differ, by position.
_SHORT_IN_COMPOUND = frozenset(
    "亜以位依偉囲委威意慰易為異移維衣違遺医宇羽雨汚下化仮何価佳加可夏家科果架歌河火花華菓課過我画賀"
    "雅企危喜器基奇寄希忌揮机旗既期棄機帰気祈季紀規記貴起輝飢騎鬼偽儀戯技擬欺犠疑義議去居巨拒拠挙虚"
    "許距漁魚御九句区苦駆具愚化気個古呼固孤己庫戸故枯湖誇顧鼓五互午後悟語誤護佐左差査砂鎖座仕使司史"
    "四士始姉姿子市師志思指支施旨枝止死氏私糸紙紫肢至視詞詩試誌資飼歯事似侍児字寺慈持時次治磁示耳自"
    "辞舎写射捨赦斜煮社者謝車遮蛇邪主取守手朱殊種趣酒首受呪寿授樹需処初所暑庶緒署書諸助叙女序徐除図"
    "世是祖租粗素組訴阻他多太堕妥惰打駄値知地恥池痴稚置致遅茶著貯徒渡登途都努度土奴怒二尼把波派破婆"
    "馬否妃彼悲批披比疲皮碑秘罷肥被費避非飛備尾微美不付夫婦富布府怖扶敷普浮父符腐膚譜負賦附侮武舞部"
    "保捕歩補募墓慕暮母簿麻摩磨魔未味魅務夢無矛霧模夜野由愉油癒輸諭予余与誉預裸羅利履理痢裏里離旅"
    "慮虜路露炉和話見目真名身日葉屋木場間"
)
_SHORT_ALONE = frozenset(
    "目手日火木気血地子名身実葉歯根音絵世背戸毛矢輪湯田野場間死詩主義美二五四図差御不荷化"
)
_LONG_ALONE = frozenset(
    "心光涙力私命体形姿昔男女頭東南緑桜魚鏡刀宝畑港都扉翼炎氷嵐泉柱袋卵薬車羊獣蕾瞳鎖証印境左表裸暦狐"
    "兎雀鼠烏絆病"
)
_LONGER_ALONE = frozenset("唇幻魂湖雷懐暁礎侍妹弟紫源盃")
_SHORT_STEM = frozenset(
    "見来出居得寝着似煮行言聞知会合逢生死立待持取切買売書読呼飛住吹咲泣鳴抱置押追負落起降終変代替換"
    "消決欠掛懸越超込混過捨済澄染止泊留溶解説閉遂慣成為逃抜乗載飲呑晴張引増満向燃焼止酔寄分割浮受打"
    "生産植埋老折織下上挙当開明空飽浴編有在入要射去差指刺避裂冷覚敷締占透好吸擦添沿足絶耐断建食散付"
    "着就突尽告次継連積詰照問跳研採撮無投縫塗濡脱練伸延述這生果貼干踏振触減経掘舞巻負曲交待召"
    "漏盛病揺良善湧沸枯借貸勝噛狩刈効着暮蹴漕肥凝伏"
)
_LONG_STEM = frozenset(
    "輝導働驚頂従戦闘争失疑伺占補償整養敬耕蘇甦囁呟頷俯跪漂彷彩偽憤滞陥赴幸新温暖喜慈施覆承試"
)


def count_moras(text: str) -> int:
    """The moras in Japanese text."""
    text = _FURIGANA.sub(r"\1", text)
    kanji = sum(_count_kanji(run, following) for run, following in _KANJI_RUN.findall(text))
    return kanji + len(_KANA_MORA.findall(text))


def _count_kanji(run: str, following: str) -> int:
    if run[1:] == "々":
        return 2 * _count_kanji(run[0], "")
    if len(run) > 1:
        run = re.sub("(.)々", r"\1\1", run)
        return sum(1 if kanji in _SHORT_IN_COMPOUND else 2 for kanji in run)
    # A kana that is no particle is an inflection, so the kanji spells only the stem.
    inflected = following not in _PARTICLES
    if run in _SHORT_ALONE or (run in _SHORT_STEM and (inflected or run not in "上下空足音間")):
        return 1
    if run in _LONGER_ALONE and not inflected:
        return 4
    if run in _LONG_STEM or (run in _LONG_ALONE and following not in ("る", "っ", "り")):
        return 3
    return 2
