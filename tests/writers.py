"""Writes a data set in each format, with whole pixels, sharing no code with the readers."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import yaml


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows(sample):
    """Corners and label, which is -1 for an ignored region."""
    marks = zip(sample.marks.boxes.round().astype(int).tolist(), sample.marks.labels.tolist(), strict=True)
    return [(*box, label) for box, label in marks]


def write_visdrone(root, data):
    """The classes become VisDrone's first categories."""
    for sample in data.samples:
        folder = root / f"VisDrone2019-DET-{sample.split}"
        put(folder / "images" / sample.name, sample.location.read())
        lines = (f"{x},{y},{r - x},{b - y},{int(label >= 0)},{label + 1},0,0\n" for x, y, r, b, label in rows(sample))
        put(folder / "annotations" / f"{Path(sample.name).stem}.txt", "".join(lines))
    return root


def write_uavdt(root, data):
    """Each split is one sequence, and the classes become UAVDT's."""
    for number, split in enumerate(data.splits, 1):
        objects, regions, sequence = "", "", f"M010{number}"
        for frame, sample in enumerate(data.split(split), 1):
            put(root / "UAV-benchmark-M" / sequence / f"img{frame:06}.jpg", sample.location.read())
            for x, y, r, b, label in rows(sample):
                objects += f"{frame},1,{x},{y},{r - x},{b - y},1,1,{label + 1}\n" * (label >= 0)
                regions += f"{frame},9,{x},{y},{r - x},{b - y},1,-1,-1\n" * (label < 0)
        put(root / "GT" / f"{sequence}_gt_whole.txt", objects)
        put(root / "GT" / f"{sequence}_gt_ignore.txt", regions)
        put(root / f"{split}_sequences.txt", f"{sequence}\n")
    return root


def write_dota(root, data):
    names = [*data.classes, "DontCare"]
    for sample in data.samples:
        put(root / sample.split / "images" / sample.name, sample.location.read())
        lines = (f"{x} {y + 1} {r - 1} {y} {r} {b - 1} {x + 1} {b} {names[n]} 0\n" for x, y, r, b, n in rows(sample))
        put(root / sample.split / "labelTxt" / f"{Path(sample.name).stem}.txt", "gsd:0.2\n" + "".join(lines))
    return root


def write_coco(root, data):
    names = [*data.classes, "ignored regions"]
    for split in data.splits:
        images, annotations = [], []
        for id, sample in enumerate(data.split(split)):
            put(root / f"{split}2017" / sample.name, sample.location.read())
            images.append({"id": 10 * id, "file_name": sample.name, "width": sample.width, "height": sample.height})
            annotations += [
                {"image_id": 10 * id, "category_id": 2 * (label % len(names)), "bbox": [x, y, r - x, b - y]}
                for x, y, r, b, label in rows(sample)
            ]
        categories = [{"id": 2 * label, "name": name} for label, name in enumerate(names)]
        document = {"images": images, "annotations": annotations, "categories": categories}
        put(root / "annotations" / f"instances_{split}2017.json", json.dumps(document, indent=1, ensure_ascii=False))
    return root


def write_yolo(root, data):
    names = [*data.classes, "DontCare"]
    for sample in data.samples:
        folder, w, h = root / sample.split.replace("val", "valid"), sample.width, sample.height
        put(folder / "images" / sample.name, sample.location.read())
        lines = (
            f"{n % len(names)} {(x + r) / 2 / w:.6f} {(y + b) / 2 / h:.6f} {(r - x) / w:.6f} {(b - y) / h:.6f}\n"
            for x, y, r, b, n in rows(sample)
        )
        put(folder / "labels" / f"{Path(sample.name).stem}.txt", "".join(lines))
    splits = {split: f"../{split.replace('val', 'valid')}/images" for split in data.splits}
    put(root / "data.yaml", yaml.safe_dump(splits | {"names": names}, allow_unicode=True))
    return root


def write_voc(root, data):
    names = [*data.classes, "DontCare"]
    for sample in data.samples:
        put(root / "JPEGImages" / sample.name, sample.location.read())
        objects = (
            f"<object><name>{escape(names[label])}</name><difficult>0</difficult>"
            f"<bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{r}</xmax><ymax>{b}</ymax></bndbox></object>\n"
            for x, y, r, b, label in rows(sample)
        )
        size = f"<size><width>{sample.width}</width><height>{sample.height}</height></size>"
        xml = f"<annotation>{size}\n{''.join(objects)}</annotation>\n"
        put(root / "Annotations" / f"{Path(sample.name).stem}.xml", xml)
    for split in data.splits:
        stems = (f"{Path(sample.name).stem}\n" for sample in data.split(split))
        put(root / "ImageSets" / "Main" / f"{split}.txt", "".join(stems))
    return root


WRITERS = {
    "visdrone": write_visdrone,
    "uavdt": write_uavdt,
    "dota": write_dota,
    "coco": write_coco,
    "yolo": write_yolo,
    "voc": write_voc,
}
