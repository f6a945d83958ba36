"""Other ways to name the same classes. The translations are model-made."""

from collections import Counter
from dataclasses import replace

import timm.data

from embeddings.names import identity, phrase
from embeddings.senses import ClassSpec
from embeddings.wordnet import load_wordnet

TEN_ANIMALS = {
    "folders": "german+shepherd,siamese+cat,horse,cow,sheep,pig,elephant,tiger,zebra,rabbit",
    "English": "dog,cat,horse,cow,sheep,pig,elephant,tiger,zebra,rabbit",
    "German": "Hund,Katze,Pferd,Kuh,Schaf,Schwein,Elefant,Tiger,Zebra,Kaninchen",
    "French": "chien,chat,cheval,vache,mouton,cochon,éléphant,tigre,zèbre,lapin",
    "Spanish": "perro,gato,caballo,vaca,oveja,cerdo,elefante,tigre,cebra,conejo",
    "Russian": "собака,кошка,лошадь,корова,овца,свинья,слон,тигр,зебра,кролик",
    "Chinese": "狗,猫,马,牛,羊,猪,大象,老虎,斑马,兔子",
    "Japanese": "犬,猫,馬,牛,羊,豚,象,虎,シマウマ,ウサギ",
    "Korean": "개,고양이,말,소,양,돼지,코끼리,호랑이,얼룩말,토끼",
    "Arabic": "كلب,قطة,حصان,بقرة,خروف,خنزير,فيل,نمر,حمار وحشي,أرنب",
    "Hindi": "कुत्ता,बिल्ली,घोड़ा,गाय,भेड़,सूअर,हाथी,बाघ,ज़ेबरा,खरगोश",
    "Latin": "Canis lupus familiaris,Felis catus,Equus caballus,Bos taurus,Ovis aries,Sus scrofa domesticus,"
    "Loxodonta africana,Panthera tigris,Equus quagga,Oryctolagus cuniculus",
}


def imagenet_lists(folders):
    """Folders such as `n01440764_tench`, with WordNet's other names, parent or definition for all or for half."""
    wordnet, info = load_wordnet(), timm.data.ImageNetInfo("imagenet-1k")
    senses = wordnet.from_ids([name[:9] for name in folders])
    uses = Counter(map(identity, folders))  # "crane" stands twice, so such names get their place
    plain = [ClassSpec(f"{name} {at}" if uses[identity(name)] > 1 else name) for at, name in enumerate(folders)]
    lists = {"names": plain, "synonyms": [], "hints": [], "descriptions": []}
    for spec, sense in zip(plain, senses, strict=True):
        _, definition, parent = wordnet.texts(sense)
        others = [
            name for name in info.label_name_to_description(spec.name[:9]).split(", ") if name != phrase(spec.name)
        ]
        lists["synonyms"].append(replace(spec, synonyms=tuple(others[:2])))
        lists["hints"].append(ClassSpec(f"{spec.name} ({parent})"))
        lists["descriptions"].append(replace(spec, description=definition))
    for case in ("synonyms", "hints", "descriptions"):
        lists[f"{case} for half"] = [
            pair[place % 4 < 2] for place, pair in enumerate(zip(plain, lists[case], strict=True))
        ]
    return lists


BROAD_NAMES = {"bird": ["Vogel", "oiseau", "птица", "鳥"], "dog": ["Hund", "chien", "собака", "犬"]}
