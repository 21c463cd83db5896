image-building = 正在建置 { $image }。第一次建置會下載 Chromium 與字型。
image-built = 已建置 { $image }。
image-offer-switch = config.toml 設為 runtime = "none"，工作階段沒有瀏覽器。要改成 "docker" 嗎？[y/N]
image-switched = 之後啟動的工作階段都會有瀏覽器。請在員工的 agent.toml 以 `allowed_domains` 列出可開啟的網站。
image-how-to-switch = config.toml 設為 runtime = "none"，工作階段還沒有瀏覽器。執行 `cedarchest image build --use` 即可改成 "docker"。
