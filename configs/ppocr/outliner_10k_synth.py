# The outliner that ships with the default model. See docs/default-model.md.
_base_ = ['../_base_/default_runtime.py']

steps, batch_size = 10_000, 64

model = dict(type='gomatching.OutlinerNetwork')
train_dataloader = dict(
    batch_size=batch_size,
    dataset=dict(
        type='gomatching.OutlinerSamples',
        length=steps * batch_size,
        fonts='data/fonts',
        backgrounds='data/backgrounds',
    ),
    sampler=dict(type='DefaultSampler', shuffle=False),
    collate_fn=dict(type='default_collate'),
)
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='AdamW', lr=4e-3, weight_decay=0.02),
    clip_grad=dict(max_norm=2),
)
param_scheduler = [dict(type='gomatching.WarmupCosineLR', warmup=100, by_epoch=False)]
train_cfg = dict(by_epoch=False, max_iters=steps)
default_hooks = dict(logger=dict(interval=200), checkpoint=dict(interval=1000))
