import torch

from aerodet.nn.channels import join, split


def test_parts_and_their_gradients_are_dense_and_equal_pytorchs():
    torch.manual_seed(0)
    x, upstream = torch.randn(2, 2, 9, 5, 7).unbind()
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()
    parts, plain = split(x, [4, 3, 2]), x.split([4, 3, 2], dim=1)
    actual, expected = join(*parts[::-1]), torch.cat(plain[::-1], dim=1)
    gradients = torch.autograd.grad(actual, [x, *parts], upstream)
    torch.testing.assert_close((actual, gradients), (expected, torch.autograd.grad(expected, [x, *plain], upstream)))
    assert all(each.is_contiguous(memory_format=torch.channels_last) for each in (*parts, *gradients))
