# Code that is compiled, traced or run by a subclass gives what it gives unwatched.
import copy
import io
import warnings

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

warnings.simplefilter("ignore")
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(3, 4), nn.GELU(), nn.Linear(4, 2))
x = torch.randn(5, 3)
graphs = []


def backend(graph, inputs):
    graphs.append(len(graph.graph.nodes))
    return graph


class Logged(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        print(function.__name__)
        return super().__torch_function__(function, types, args, kwargs)


for variant in (
    torch.compile(model, backend=backend),
    torch.compile(model, backend="aot_eager"),
    torch.jit.trace(model, x),
    torch.jit.script(model),
    torch.fx.symbolic_trace(model),
    torch.export.export(model, (x,)).module(),
    copy.deepcopy(model),
):
    for _ in range(3):
        out = variant(x).square().sum()
        out.backward()
    print(out.item().hex())
print(graphs, model[0].weight.grad.sum().item().hex())

x.as_subclass(Logged).t().contiguous().add_(1)
with FlopCounterMode(display=False) as counter:
    model(x)
print(counter.get_total_flops())
with torch.device("meta"):
    print(nn.Linear(2, 2)(torch.empty(1, 2)).shape)
print(torch.nested.nested_tensor([x, x[:2]], layout=torch.jagged).sin().values().shape)
print(torch.quantize_per_tensor(x, 0.1, 0, torch.qint8).dequantize().sum().item())
file = io.BytesIO()
torch.save(model.state_dict(), file)
model.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
