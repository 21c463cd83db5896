image-building = Building { $image }. The first build downloads Chromium and its fonts.
image-built = Built { $image }.
image-offer-switch = config.toml says runtime = "none", so sessions have no browser. Switch it to "docker"? [y/N]
image-switched = Sessions now start with a browser. List the sites that an employee may open under `allowed_domains` in its agent.toml.
image-how-to-switch = config.toml says runtime = "none", so sessions have no browser yet. `cedarchest image build --use` switches it to "docker".
