from safetensors.torch import save_file
from torch import nn

model = nn.ModuleDict({"embed": nn.Embedding(10, 4), "head": nn.Linear(4, 10, bias=False)})
model.head.weight = model.embed.weight
save_file(model.state_dict(), "model.safetensors")  # raises
