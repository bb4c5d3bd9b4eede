package approval

default required := false

required if data.sensitive[input.toolkit][input.tool]

required if data.gated[input.tier][data.categories[input.toolkit][input.tool]]
