"""Runs inside Blender, not Zynnia: builds the stand in a job folder and renders its shots.

Each shot becomes NUMBER.npy there, with linear RGB and then depth for each pixel.
"""

import json
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np

SUN, SKY = 5.5, 1.0
GLOW = 0.05  # stands for the light that leaves pass on, which would take many bounces to trace


def material(speckled: bool) -> Any:
    made = bpy.data.materials.new("surface")
    made.use_nodes = True
    nodes, link = made.node_tree.nodes, made.node_tree.links.new
    paint, colour = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeVectorMath")
    paint.attribute_name, colour.operation = "paint", "MULTIPLY"
    link(paint.outputs["Color"], colour.inputs[0])
    if speckled:
        noise, contrast = nodes.new("ShaderNodeTexNoise"), nodes.new("ShaderNodeMapRange")
        link(nodes.new("ShaderNodeNewGeometry").outputs["Position"], noise.inputs["Vector"])
        for name, value in {"Scale": 1.5, "Detail": 3, "Roughness": 0.8}.items():
            noise.inputs[name].default_value = value
        for place, value in enumerate((0.3, 0.7, 0.4, 1.6), 1):
            contrast.inputs[place].default_value = value
        link(noise.outputs["Fac"], contrast.inputs[0])
        link(contrast.outputs[0], colour.inputs[1])
    else:
        link(nodes.new("ShaderNodeObjectInfo").outputs["Color"], colour.inputs[1])
    matt, glow, both = (nodes.new(f"ShaderNode{kind}") for kind in ("BsdfDiffuse", "Emission", "AddShader"))
    glow.inputs["Strength"].default_value = GLOW
    for place, shader in enumerate((matt, glow)):
        link(colour.outputs[0], shader.inputs["Color"])
        link(shader.outputs[0], both.inputs[place])
    link(both.outputs[0], nodes["Material Output"].inputs["Surface"])
    # Or every leaf would be sampled as a lamp. Blender 3.5 renamed the setting.
    setting = ("emission_sampling", "NONE") if bpy.app.version >= (3, 5) else ("sample_as_light", False)
    setattr(made.cycles, *setting)
    return made


def mesh(quads: np.ndarray, colours: np.ndarray, surface: Any) -> Any:
    made = bpy.data.meshes.new("mesh")
    made.from_pydata(quads.reshape(-1, 3).tolist(), [], np.arange(4 * len(quads)).reshape(-1, 4).tolist())
    opaque = np.pad(colours, ((0, 0), (0, 1)), constant_values=1).astype(np.float32)
    made.attributes.new("paint", "FLOAT_COLOR", "FACE").data.foreach_set("color", opaque.ravel())
    made.materials.append(surface)
    return made


def placed(data: Any) -> Any:
    made = bpy.data.objects.new(str(len(bpy.data.objects)), data)
    bpy.context.scene.collection.objects.link(made)
    return made


def plant(trees: list[dict[str, Any]], arrays: Any) -> None:
    placed(mesh(arrays["quads_soil"], arrays["colours_soil"], material(speckled=True)))
    leafy = material(speckled=False)
    meshes = {n: mesh(arrays[f"quads_{n}"], arrays[f"colours_{n}"], leafy) for n in {tree["mesh"] for tree in trees}}
    for tree in trees:
        made = placed(meshes[tree["mesh"]])
        made.location, made.rotation_euler = tree["top"], (0, 0, tree["turn"])
        made.scale, made.color = [tree["scale"]] * 3, (*tree["tint"], 1)


def set_up(scene: Any, job: dict[str, Any]) -> None:
    render, cycles = scene.render, scene.cycles
    render.engine, render.use_persistent_data = "CYCLES", True
    render.resolution_x, render.resolution_y = job["size"]
    render.image_settings.file_format, render.image_settings.exr_codec = "OPEN_EXR", "NONE"
    render.image_settings.color_mode, render.image_settings.color_depth = "RGBA", "32"
    cycles.samples, cycles.max_bounces, cycles.filter_width = job["samples"], 0, 1.0
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    scene.world = bpy.data.worlds.new("sky")
    scene.world.cycles.sampling_method = "NONE"

    scene.view_layers[0].use_pass_z = scene.use_nodes = True
    nodes, link = scene.node_tree.nodes, scene.node_tree.links.new
    passes, packed = nodes["Render Layers"], nodes.new("CompositorNodeSetAlpha")
    packed.mode = "REPLACE_ALPHA"
    link(passes.outputs["Image"], packed.inputs["Image"])
    link(passes.outputs["Depth"], packed.inputs["Alpha"])
    link(packed.outputs[0], nodes["Composite"].inputs["Image"])


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    set_up(scene, job)
    plant(job["trees"], np.load(folder / "meshes.npz"))
    sun, scene.camera = placed(bpy.data.lights.new("sun", "SUN")), placed(bpy.data.cameras.new("camera"))
    lens = scene.camera.data
    lens.sensor_fit, lens.clip_end = "HORIZONTAL", 2000
    lens.angle = job["field_of_view"]
    scene.render.filepath = str(folder / "frame.exr")
    for number, shot in enumerate(job["shots"]):
        light = shot["light"]
        scene.camera.location, scene.camera.rotation_euler = shot["position"], (shot["tilt"], 0, shot["heading"])
        sun.rotation_euler = (light["sun"][0], 0, light["sun"][1])
        sun.data.energy, sun.data.angle = SUN * (1 - 0.7 * light["overcast"]), 0.01 + light["overcast"] ** 2
        sun.data.color = (1, 1 - 0.4 * light["warmth"], 1 - 1.5 * light["warmth"])
        scene.world.color = SKY * np.add((0.45, 0.55, 0.8), np.multiply((0.45, 0.35, 0.15), light["overcast"]))
        scene.cycles.seed = hash(shot["heading"]) % 2**31  # or all pictures would share one pattern of grain
        bpy.ops.render.render(write_still=True)
        picture = bpy.data.images.load(scene.render.filepath)
        pixels = np.empty(len(picture.pixels), np.float32)
        picture.pixels.foreach_get(pixels)
        bpy.data.images.remove(picture)
        np.save(folder / f"{number}.npy", pixels.reshape(*job["size"][::-1], 4)[::-1])
        print(f"\nzynnia rendered {number}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
