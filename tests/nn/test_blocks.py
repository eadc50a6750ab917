"""Each block against its formula, written out plainly over the block's own convolutions."""

import pytest
import torch
import torch.nn.functional as F

from aerodet.config.schema import AnchorHead
from aerodet.nn.elan import ELAN, SIEM, SPPCSPC, Down
from aerodet.nn.gafn import AFFM, GAFN
from aerodet.nn.heads import AnchorBased, Implicit, PartialShuffle
from aerodet.nn.involution import Involution
from aerodet.nn.layers import Conv
from aerodet.nn.mfp import C3, CBAM, MIRB, PISPPF, SPPF

close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def x(_seed):
    return torch.randn(2, 32, 16, 12).contiguous(memory_format=torch.channels_last)


def pool(x, size):
    return F.max_pool2d(x, size, 1, size // 2)


def cat(*maps):
    return torch.cat(maps, 1)


def test_conv(x):
    block = Conv(32, 8, 3, 2)
    y = F.conv2d(x, block.conv.weight, stride=2, padding=1)
    y = (y - y.mean((0, 2, 3), keepdim=True)) / (y.var((0, 2, 3), unbiased=False, keepdim=True) + 0.001).sqrt()
    close(block(x), y * y.sigmoid())


def test_elan(x):
    block = ELAN(32, 8, 16)
    u, v = block.bypass(x), block.entry(x)
    t2 = block.links[1](block.links[0](v))
    t4 = block.links[3](block.links[2](t2))
    close(block(x), block.merge(cat(u, v, t2, t4)))


def test_down(x):
    block = Down(32, 32)
    close(block(x), cat(block.strided(x), block.pooled(F.max_pool2d(x, 2, 2))))


def test_sppcspc(x):
    block = SPPCSPC(32, 16)
    y = block.before(x)
    close(block(x), block.merge(cat(block.after(cat(y, pool(y, 5), pool(y, 9), pool(y, 13))), block.bypass(x))))


@pytest.mark.parametrize("spatial", [True, False])
def test_siem(x, spatial):
    block = SIEM(32, spatial)
    g = block.fuse(cat(block.deep(x), block.light(x)))
    a = block.attend(g)
    a = a.flatten(2).softmax(2).view_as(a) * 16 * 12 if spatial else a.softmax(1) * 32
    close(block(x), block.transform(g * a) + g + pool(x, 5) + x, atol=1e-4, rtol=1e-4)


def test_affm(x):
    block = AFFM([8, 32, 16], target=1)
    fine, coarse = torch.randn(2, 8, 32, 24), torch.randn(2, 16, 8, 6)
    assert block.align[0].conv.kernel_size == block.align[0].conv.stride == (2, 2)
    maps = [block.align[0](fine), x, block.align[2][0](coarse).repeat_interleave(2, 2).repeat_interleave(2, 3)]
    weights = block.weigh(cat(*(block.reduce[i](maps[i]) for i in range(3)))).exp()
    weights = weights / weights.sum(1, keepdim=True)
    close(block(fine, x, coarse), block.merge(sum(maps[i] * weights[:, [i]] for i in range(3))))


def test_gafn():
    neck = GAFN([32, 64, 128, 64], 0.125)
    c2, c3, c4, c5 = (torch.randn(2, c, side, side) for c, side in [(32, 16), (64, 8), (128, 4), (64, 2)])
    m3 = neck.fine(neck.laterals[0](c2), neck.laterals[1](c3))
    m4 = neck.coarse(neck.laterals[2](c4), c5)
    n3, n4 = neck.pairs[0](m3, m4), neck.pairs[1](m3, m4)
    expected = [neck.outputs[i](neck.triples[i](n3, n4, c5)) for i in range(3)]
    close(neck([c2, c3, c4, c5]), expected)
    assert [p.shape[1:] for p in expected] == [(32, 8, 8), (64, 4, 4), (128, 2, 2)]


def test_mirb(x):
    block = MIRB(32)
    outputs = [x[:, :8]]
    for i, (expand, depthwise, project) in enumerate(block.paths, 1):
        part = x[:, 8 * i : 8 * i + 8]
        outputs.append(part + project(depthwise(expand(part))) + outputs[-1])
    close(block(x), cat(*outputs), atol=1e-5, rtol=1e-4)


def test_c3(x):
    block = C3(32, 16)
    entry, (first, second) = block.main
    close(block(x), block.merge(cat(entry(x) + second(first(entry(x))), block.bypass(x))))


def test_cbam(x):
    block = CBAM(32)
    gate = block.channel_gate(x.flatten(2).mean(2)) + block.channel_gate(x.flatten(2).max(2).values)
    y = x * gate.sigmoid().view(2, 32, 1, 1)
    spatial = block.spatial_gate.norm(block.spatial_gate.conv(torch.stack([y.max(1).values, y.mean(1)], 1)))
    close(block(x), y * spatial.sigmoid())


def test_involution_and_its_gradient(x):
    block = Involution(32).double()
    x = x.double().requires_grad_()
    kernels = block.kernels(x).view(2, 2, 1, 25, 16, 12)
    expected = (F.unfold(x, 5, padding=2).view(2, 2, 16, 25, 16, 12) * kernels).sum(3).flatten(1, 2)
    actual, upstream, inputs = block(x), torch.randn_like(x), [x, *block.parameters()]
    close(actual, expected)
    close(torch.autograd.grad(actual, inputs, upstream), torch.autograd.grad(expected, inputs, upstream))


def test_sppf(x):
    block = SPPF(32)
    y = block.narrow(x)
    close(block(x), block.merge(cat(y, pool(y, 5), pool(y, 9), pool(y, 13))))


def test_pisppf(x):
    block = PISPPF(32)
    y = F.leaky_relu(block.narrow.norm(block.narrow.conv(x)), 0.1)
    close(block(x), block.merge(cat(y, *(block.branches[i](pool(y, k)) for i, k in enumerate([5, 9, 13])))))


def test_partial_shuffle(x):
    block = PartialShuffle(32)
    interleaved = torch.stack([block.conv(x[:, :16]), x[:, 16:]], 2).flatten(1, 2)
    order = [*range(0, 16, 2), *range(1, 16, 2)]  # within each half
    close(block(x), cat(interleaved[:, :16][:, order], interleaved[:, 16:][:, order]))


def test_implicit(x):
    block = Implicit(torch.nn.Conv2d(32, 45, 1))
    close(block(x), block.conv(x + block.shift.view(-1, 1, 1)) * block.gain.view(-1, 1, 1))


def test_pcd_head_and_its_decoding(x):
    anchors = [[(4, 5), (6, 10), (12, 8)]]
    head = AnchorBased(AnchorHead(kind="pcd", anchors=anchors), [32], [4], classes=2, width=1)
    raw, level = head([x]), head.levels[0]
    boxes, scores = head.boxes(raw, head.priors(64, 48)), head.scores(raw)

    row, column, anchor = 5, 7, 2
    shared = level.stem(x)
    tx, ty, tw, th, objectness = level.box[1].conv(level.box[0](shared))[1, :, row, column].view(3, 5)[anchor].sigmoid()
    classes = level.classify[1].conv(level.classify[0](shared))[1, :, row, column].view(3, 2)[anchor].sigmoid()
    cx, cy, w, h = (2 * tx - 0.5 + column) * 4, (2 * ty - 0.5 + row) * 4, (2 * tw) ** 2 * 12, (2 * th) ** 2 * 8
    index = (row * 12 + column) * 3 + anchor
    close(boxes[1, index], torch.stack([cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2]))
    close(scores[1, index], objectness * classes)
