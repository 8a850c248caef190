# The real and imaginary parts interleave without overlapping. A conjugate is a view.
import torch

torch.manual_seed(0)
for dtype in (torch.complex64, torch.complex128):
    z = torch.randn(4, 4, dtype=dtype)
    z.real.add_(z.imag)
    z.imag = z.real
    torch.view_as_real(z)[..., 0].mul_(z.conj().imag)
    z.conj().add_(1j)
    print((z.mH @ z).sum().item(), torch.fft.ifft(torch.fft.fft(z.conj())).sum().item())
    print(torch.vdot(z[0], z.conj()[1]).item(), torch.linalg.solve(z.mH, z).sum().item())

z[:, 1:] = z[:, :-1]  # warns: overlap
z.real[1:] += z.real[:-1]  # warns: overlap

pairs = torch.randn(3, 2, requires_grad=True)
rotated = torch.view_as_complex(pairs * 1).exp()  # blame
rotated.imag.zero_()  # blame
rotated.real.sum().backward()  # raises
