"""The calls that programs are made of, one in each line. arguments.py fills the blanks."""


def lines(text):
    return text.strip().splitlines()


def each(names, text):
    return [line.replace("OP", name) for name in names.split() for line in lines(text)]


VIEWS = lines("""
{x}[{basic}]
{x}.view({reshaped})
{x}.reshape({reshaped})
{x}.view({dtype})
{x}.{view_as|reshape_as|expand_as}({twin})
{x}.{flatten|ravel|t|squeeze|detach|contiguous|cpu|unbind}()
{x}.flatten({any_dim}, {any_dim})
{x}.flatten(start_dim={any_dim})
{x}.unflatten({dim}, {unflattened})
{x}.{T|mT|data}
{x}.{transpose|swapaxes|swapdims|movedim|moveaxis}({any_dim}, {any_dim})
{x}.movedim({order}, {order})
{x}.permute({order})
{x}.narrow({dim}, {position}, {part})
{x}.select({dim}, {position})
{x}.squeeze({dim})
{x}.squeeze({|dim=}{dims})
{x}.unsqueeze({new_dim})
{x}.unfold({dim}, {part}, {count})
{x}.diagonal({small}, {any_dim}, {any_dim})
{x}.{expand|broadcast_to}({expanded})
{x}.as_strided({layout})
{x}.as_strided({layout}, {small})
torch.atleast_{1|2|3}d({x})
torch.broadcast_tensors({x}, {y})
torch.meshgrid({x}, {twin}, indexing={"ij"|"xy"})
{x}.{split|chunk|tensor_split}({count}, {dim})
{x}.{split|split_with_sizes|tensor_split}({parts}, dim={dim})
{x}.tensor_split([{small}, {small}], {dim})
{x}.{hsplit|vsplit|dsplit}({1|2|3|0|[1]|[1, 3]})
{x}.unbind({dim})
{x}.contiguous(memory_format={format})
{x}.is_contiguous(memory_format={format})
{x}.{is_set_to|is_same_size}({twin})
{x}.{_is_view|is_signed|is_floating_point|item|dim|numel|element_size}()
{x}.{ndim|nbytes|itemsize|is_leaf}
{x}.{size|stride}({dim})
""")

COPIES = lines("""
{x}.clone()
{x}.{clone|to|float}(memory_format={format})
{x}.to({dtype})
{x}.{bool|byte|char|short|int|long|half|bfloat16|double}()
{x}.to({dtype}, copy={flag}, memory_format={format})
{x}.{to|type_as}({unrelated})
torch.{zeros|ones|empty}_like({x})
torch.{zeros|ones|empty}_like({x}, dtype={dtype}, memory_format={format})
torch.full_like({x}, {number})
torch.{tensor|as_tensor}({x}, dtype={dtype})
torch.tensor({x}.tolist())
copy.{copy|deepcopy}({x})
torch.cat({joinable}, {dim})
torch.stack([{x}, {twin}], {new_dim})
torch.{hstack|vstack|row_stack}(({x}, {twin}))
{x}.{repeat|tile}({repeats})
{x}.flip({dims})
{x}.roll({small})
{x}.roll({small}, {dim})
{x}.roll(({small}, {small}), ({any_dim}, {any_dim}))
{x}.{tril|triu|diag|diag_embed}({small})
{x}.diag_embed({small}, {new_dim}, {new_dim})
""")

LAYOUT_CHANGES = lines("""
{x}.resize_({shape})
{x}.resize_({reshaped})
{x}.resize_({x}.shape, memory_format={format})
{x}.resize_as_({unrelated})
{x}.as_strided_({layout}, {small})
{x}.set_({unrelated})
{x}.set_({unrelated}.untyped_storage())
{x}.set_({unrelated}.untyped_storage(), {small}, {layout})
{x}.set_({unrelated}.untyped_storage(), {small}, {shape})
{x}.{set_|t_|squeeze_|detach_}()
{x}.transpose_({any_dim}, {any_dim})
{x}.squeeze_({dim})
{x}.unsqueeze_({new_dim})
{x}.data = {unrelated}
""")

STORAGES = lines("""
{x}.{untyped_storage|storage}().resize_({0|8|64|200}) is None
{x}.{untyped_storage|storage}().fill_({0|1}).size()
{x}.storage()[{small}]
{x}.storage()[{small}] = {small}
torch.tensor({x}.storage(){|, dtype=torch.int64})
{x}.new_empty(0).set_({unrelated}.storage(), {small}, {shape})
""")

WRITES = lines("""
{x}[{basic}] = {assigned}
{x}[{basic}] = {assigned}
{x}[{basic}] {+|*}= {assigned}
{x}.copy_({y})
{x}.fill_({value})
{x}.zero_()
{x}.fill_diagonal_({number}, wrap={flag})
{x}.{tril_|triu_}({small})
{x}.masked_fill_({mask}, {value})
{x}.{add_|mul_|sub_}({other})
{x}.{neg_|abs_}()
torch.{add|mul}({x}, {other}, out={out})
torch.neg({x}, out={out})
torch.{tril|triu}({x}, {small}, out={out})
torch.cat({joinable}, {dim}, out={out})
torch.stack([{x}, {twin}], {new_dim}, out={out})
torch.sum({x}, {dim}, out={out})
torch.matmul({x}, {factor}, out={out})
torch.arange({count}, out={x})
""")

INDEXING = lines("""
{x}[{advanced}]
{x}[{advanced}]
{x}[{advanced}]
{x}[{advanced}] = {assigned}
{x}[{advanced}] = {assigned}
{x}[{advanced}] += {assigned}
{x}.index_select({dim}, {vector})
{x}.gather({dim}, {entries})
{x}.take({flat_indices})
{x}.masked_select({mask})
torch.index_select({x}, {dim}, {vector}, out={out})
torch.gather({x}, {dim}, {entries}, out={out})
torch.take({x}, {flat_indices}, out={out})
torch.masked_select({x}, {mask}, out={out})
{x}.nonzero(as_tuple={flag})
torch.{where|argwhere}({x})
{x}.repeat_interleave({count})
{x}.repeat_interleave({count}, dim={dim})
{x}.repeat_interleave({counts}, {dim})
{x}.index_put{|_}({index_tuple}, {updates}, accumulate={flag})
{x}.index_add{|_}({dim}, {vector}, {updates}{||, alpha=2|, alpha=0.5})
{x}.index_copy{|_}({dim}, {vector}, {updates})
{x}.index_fill{|_}({dim}, {vector}, {value})
{x}.scatter{|_}({dim}, {entries}, {spare_updates})
{x}.scatter{|_}({dim}, {entries}, {number})
{x}.scatter{|_}({dim}, {entries}, {updates}, reduce={"add"|"multiply"})
{x}.scatter_add{|_}({dim}, {entries}, {spare_updates})
{x}.masked_scatter{|_}({mask}, {twin})
""")

ARRANGING = [
    *each(
        ") ,out={out})",
        """
torch.{alias|t|squeeze}_copy({x}OP
torch.as_strided_copy({x}, {layout}{|, 0|, 1}OP
torch.diagonal_copy({x}, {small}, {any_dim}, {any_dim}OP
torch.expand_copy({x}, {expanded}OP
torch.narrow_copy({x}, {dim}, {position}, {part}OP
torch.permute_copy({x}, {order}OP
torch.squeeze_copy({x}, {dim}OP
torch.squeeze_copy({x}, {dims}OP
torch.transpose_copy({x}, {any_dim}, {any_dim}OP
torch.unfold_copy({x}, {dim}, {part}, {count}OP
torch.unsqueeze_copy({x}, {new_dim}OP
torch.view_copy({x}, {reshaped}OP
torch.view_copy({x}, {dtype}OP
torch.slice_scatter({x}, {slice_source}OP
torch.take_along_dim({x}, {broadcast_entries}, {dim}OP
torch.take_along_dim({x}, {flat_indices}OP
torch.{dstack|column_stack}(({x}, {twin})OP
torch.msort({x}OP
""",
    ),
    *lines("""
{x}.select_scatter({select_source})
{x}.diagonal_scatter({diagonal_source})
{x}.as_strided_scatter({strided_source})
{x}.dim_order({|ambiguity_check=True|ambiguity_check=[torch.contiguous_format]})
torch.empty_permuted({x}.shape, {order})
torch.frombuffer({bytes|bytearray}(range({0|7|8|24})), dtype={dtype}{|, count=2|, offset=8})
{x}.unsafe_{split|chunk}({count}, {dim})
{x}.sum_to_size({summed})
{x}.put{|_}({flat_positions}, {updates}{|, True})
{x}.scatter_reduce{|_}({dim}, {entries}, {updates}, {reduction}, include_self={flag})
{x}.scatter_reduce{|_}({dim}, {entries}, {updates}, {reduction}, include_self={flag})
{x}.index_reduce{|_}({dim}, {vector}, {updates}, {reduction}, include_self={flag})
{x}.index_reduce{|_}({dim}, {vector}, {updates}, {reduction}, include_self={flag})
torch.scatter_reduce({x}, {dim}, {entries}, {spare_updates}, {reduction}, out={out})
torch.index_reduce({x}, {dim}, {vector}, {updates}, {reduction}, include_self={flag}, out={out})
torch.scatter{|_add}({x}, {dim}, {entries}, {spare_updates}, out={out})
torch.scatter({x}, {dim}, {entries}, {number}, out={out})
torch.index_{add|copy}({x}, {dim}, {vector}, {updates}, out={out})
torch.nonzero({x}, out={positions})
torch.tri{l|u}_indices({small}, {count}, {small}{||, dtype=torch.int32|, dtype=torch.int8})
torch.unravel_index({x}, {shape})
torch.block_diag({x}{|, torch.ones(2)}, {unrelated})
{x}.{diagflat|rot90}({small})
{x}.{fliplr|flipud|is_nonzero}()
{x}.rot90({small}, ({any_dim}, {any_dim}))
torch.cartesian_prod({x}.flatten()[:4], {twin}.flatten()[:3])
torch.combinations({x}.flatten()[:5], {small}, {flag})
torch.logspace({small}, {1|0.5|-3|2}, {0|1|2|5|7|40}, {10|2|0.5}{|, dtype=torch.float64})
torch.logspace(0, 2, {count}, out={x})
torch.unique({repetitive}, {flag}, {flag}, {flag})
torch.unique({repetitive}, return_inverse={flag}, return_counts={flag}, dim={dim})
{repetitive}.unique_consecutive({flag}, {flag}{|, None|, 0|, -1})
{bins}.bincount(minlength={small})
torch.bincount({bins}, {x}.flatten(), {small})
torch.searchsorted({x}.sort().values, {sought}, right={flag}, out_int32={flag})
torch.searchsorted({x}, {sought}, side={"left"|"right"}{|, sorter=None})
torch.searchsorted({x}, {sought}, sorter={x}.argsort(stable=True))
torch.searchsorted({x}.flatten(), {number})
torch.searchsorted({x}, {twin}, out={positions})
torch.bucketize({other}, {x}.flatten().sort().values, right={flag})
torch.isin({x}, {unrelated}, invert={flag})
torch.isin({x}, {number}{|, invert=True})
torch.isin({number}, {x})
torch.isin({x}, {twin}, out={mask})
"""),
]

POINTWISE = [
    *each(
        "expm1 log1p erf erfinv "
        "neg abs sign square sqrt rsqrt reciprocal exp log sin cos tan tanh sigmoid floor ceil "
        "round trunc logical_not bitwise_not",
        "{x}.OP{||_}()\ntorch.OP({x}, out={out})",
    ),
    *each(
        "add sub mul div floor_divide remainder fmod pow eq ne lt le gt ge bitwise_and bitwise_or "
        "bitwise_xor true_divide bitwise_left_shift bitwise_right_shift",
        "{x}.OP{||_}({other})\ntorch.OP({x}, {other}, out={out})",
    ),
    *each("logical_and logical_or logical_xor", "{x}.OP{|_}({y})\ntorch.OP({x}, {y}, out={out})"),
    *each("+ - * / // % ** & | ^ << >>", "{x} OP {other}\n{number} OP {x}\n{x}[...] OP= {other}"),
    *each("== < >=", "{x} OP {other}\n{number} OP {x}"),
    *lines("""
{-|+|~}{x}
{x}.{relu|relu_|isnan|isinf|isfinite}()
{x}.{add|sub|add_}({other}, alpha={number})
{x}.div{|_}({other}, rounding_mode={"floor"|"trunc"|None})
{x}.round(decimals={small})
{x}.clamp{|_}({number}, {number})
{x}.clamp{|_}({min|max}={other})
{x}.{clamp|clip}({y}, {y})
{x}.clamp_{min|max}{|_}({other})
torch.{maximum|minimum|max|min}({x}, {y})
torch.where({mask}, {x}, {other})
torch.where({mask}, {number}, {other})
{x}.masked_fill({mask}, {value})
torch.result_type({x}, {other})
torch.{promote_types|can_cast}({dtype}, {dtype})
{int|float|bool|len|list|abs}({x})
{number} in {x}
"""),
]

REDUCTIONS = [
    *each(
        "sum mean prod max min amax amin argmax argmin any all",
        "{x}.OP()\n{x}.OP({dim})\ntorch.OP({x}, {dim|axis}={dim}, keepdim={flag})",
    ),
    *each("sum mean amax amin any all", "{x}.OP({dims}, {flag})"),
    *each("sum mean prod amax argmax any", "{x}.OP({None|keepdim=True|dim=None, keepdim=True})"),
    "{x}.count_nonzero({dims})",
    "torch.{max|min}({x}, {dim}, out=({out}, {positions}))",
    *each("sum mean prod", "{x}.OP({dim}, dtype={dtype})"),
    *each("sum mean prod amax argmax any", "torch.OP({x}, {dim}, out={out})"),
    *lines("""
torch.{equal|allclose}({x}, {twin})
torch.{equal|allclose}({x}, {x}.clone())
{x} @ {factor}
{x}.{matmul|mm|bmm|mv|dot|outer}({factor})
torch.{matmul|mm|bmm|mv|dot|outer}({x}, {factor}, out={out})
"""),
]

COMPUTE = [
    *each(
        "addcmul addcdiv",
        """
{x}.OP{|_}({y}, {y})
{x}.OP{|_}({y}, {y}, value={number})
torch.OP({x}, {y}, {y}, out={out})
""",
    ),
    *each(
        "std var",
        """
{x}.OP({|True|False|unbiased=False|correction=0})
{x}.OP({dim}, {flag}, {flag})
{x}.OP({dims}, correction={0|1|2|0.5|-1|None}, keepdim={flag})
torch.OP({x}, {dim}, out={out})
""",
    ),
    *each(
        "cumsum softmax log_softmax",
        "{x}.OP({dim})\n{x}.OP(dim={dim}, dtype={dtype})\ntorch.OP({x}, {dim}, out={out})",
    ),
    *lines("""
{x}.lerp{|_}({y}, {other})
torch.lerp({x}, {y}, {other}, out={out})
{addend}.addmm{|_}({x}, {matrix})
{addend}.addmm{|_}({x}, {matrix}, beta={number}, alpha={number})
torch.addmm({addend}, {x}, {matrix}, out={out})
{x}.trace()
{x}.norm()
{x}.norm({norm})
{x}.norm({norm}, {dim}, {flag})
torch.norm({x}, p={norm}, dim={dims})
{x}.norm({norm}, dtype={dtype})
torch.norm({x}, {norm}, {dim}, out={out})
{x}.cumsum_({dim})
{x}.{sort|argsort}()
{x}.{sort|argsort}({dim}, {flag})
torch.{sort|argsort}({x}, stable=True, dim={dim}, descending={flag})
torch.sort({x}, {dim}, out=({out}, {positions}))
{x}.topk({part}, {dim}, {flag}, {flag})
torch.topk({x}, {count})
torch.isclose({x}, {y}{|, equal_nan=True|, atol=1|, rtol=0.5})
"""),
]

OLDER_SPELLINGS = lines("""
torch.{|Float|Double|Half|BFloat16|Long|Int|Short|Char|Byte|Bool}Tensor({contents})
{x}.new({contents})
{x}.type()
{x}.type({dtype})
{x}.type(torch.{|Float|Double|Half|Long|Int|Byte|Bool}Tensor)
{x}.type("torch.{Float|Double|Long|Byte}Tensor")
isinstance({x}, torch.{Float|Long|Bool}Tensor)
torch.autograd.Variable({x}{|, requires_grad=True})
{x}.storage().{tolist|size|nbytes|element_size}()
{x}.{nelement|ndimension}()
torch.{concat|concatenate}({joinable}, {dim})
{x}.{add|sub_}({number}, {y})
{x}.{addcmul|addcdiv_}({number}, {y}, {y})
{addend}.addmm{|_}({number}, {|2, }{x}, {matrix})
torch.addmm({number}, {addend}, {|2, }{x}, {matrix})
""")

CREATION = lines("""
torch.{zeros|ones|empty}({shape}, dtype={dtype})
{x}.new_{zeros|ones|empty}({shape})
{x}.new_full({shape}, {number})
{x}.new_tensor([{number}, {number}])
torch.full({shape}, {number})
torch.full({shape}, {number}, dtype={dtype})
torch.tensor([{number}, {number}])
torch.tensor([{number}, {number}], dtype={dtype})
torch.empty_strided({layout})
{x}.new_empty_strided({layout})
torch.eye({count}, {count}, dtype={dtype})
torch.arange({small}, {5|7.5|-3|40}, {1|2|-1|0.1|0.3|-0.7|0|1.5})
torch.arange({small}, {5|7.5|-3|40}, {1|2|-1|0.1|0.3|-0.7|0|1.5}, dtype={dtype})
torch.linspace({small}, {1|7.5|-3|100}, {0|1|2|5|7|40})
torch.linspace({small}, {1|7.5|-3|100}, {0|1|2|5|7|40}, dtype={dtype})
torch.{zeros|ones|empty}({shape}, out={x})
torch.{zeros|ones}({x}.shape, out={x})
torch.full({x}.shape, {number}, out={x})
torch.linspace(0, 1, {count}, out={x})
torch.eye({count}, out={x})
""")

RANDOM = lines("""
torch.{rand|randn}({shape})
torch.{rand|randn}({1|5|15|16|17|33|100}, dtype=torch.{float16|bfloat16|float32|float64})
torch.{rand|randn}_like({x})
torch.randint({small}, {2|10|100}, {shape}, dtype={dtype})
torch.randint({small}, {2**24|2**28|2**31|2**32|2**40}, {shape})
torch.randint({count}, {shape})
torch.randint_like({x}, {count})
torch.randperm({0|1|5|30}, dtype={dtype})
{x}.{uniform_|normal_}()
{x}.{uniform_|normal_|random_}({small}, {small})
{x}.random_({count})
{x}.random_()
{x}.bernoulli_({0.3|1|0.9|2.0})
{x}.bernoulli_({x}.eq(1).{float|double}().add(0.6).div(2))
{x}.eq(1).{half|float|double}().add(0.6).div(2).bernoulli()
""")

ALL = VIEWS + COPIES + LAYOUT_CHANGES + WRITES + INDEXING + POINTWISE + REDUCTIONS + COMPUTE
ALL += CREATION + RANDOM + ARRANGING
